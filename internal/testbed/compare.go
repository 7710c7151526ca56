package testbed

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pipit-fn/pipit/runtime/faas"
)

// Comparison is an experiment's results: a row for each design in each case.
type Comparison struct {
	// Varied says what differs between the cases.
	Varied string `json:"varied"`
	Rows   []Row  `json:"rows"`
}

// Row has means over the runs of one design in one case.
type Row struct {
	Design string `json:"design"`
	Case   string `json:"case"`
	Runs   int    `json:"runs"`

	LatencyMs     float64 `json:"latencyMs"`
	RunsPerSecond float64 `json:"runsPerSecond"`
	// ReadMs and WriteMs are a run's, over all its steps.
	ReadMs  float64 `json:"readMs"`
	WriteMs float64 `json:"writeMs"`
	// Local, Hops and Violations leave out the hand-over to the last step. They are a share of the
	// reads, a mean for each, and a share of the hand-overs that broke the round-trip limit.
	Local      float64 `json:"local"`
	Hops       float64 `json:"hops"`
	Violations float64 `json:"violations"`
	// AtHead is the share of the steps before the last that ran on the head.
	AtHead float64 `json:"atHead"`
	// Agreed is the share of the steps that ran where an election had chosen, if any had.
	Agreed *float64 `json:"agreed,omitempty"`
	// CPUMs is a run's, and PeakMB the mean of the rounds' peaks. Both are for all nodes and their links' emulation.
	CPUMs  float64 `json:"cpuMs"`
	PeakMB float64 `json:"peakMB"`
}

// trial is one case: an input, how many runs of it start at once, and a check of their output.
type trial struct {
	name   string
	input  []byte
	atOnce int
	check  func(output []byte) error
}

// compare lets the designs take turns. Round n starts at the orbit's moment 3n, so that a few rounds are
// spread over it and seven meet each moment. A first one warms the functions, and is not counted.
func (t *Testbed) compare(ctx context.Context, varied string, steps func() []*faas.Function, trials []trial, rounds int) (Comparison, error) {
	arms, stop, err := t.startArms(steps)
	if err != nil {
		return Comparison{}, err
	}
	defer stop()
	for _, a := range arms {
		if err := a.play(ctx, trials[0], 0, new(tally)); err != nil {
			return Comparison{}, err
		}
	}
	result := Comparison{Varied: varied}
	for _, trial := range trials {
		t.progress("%s: %s", varied, trial.name)
		tallies := make([]tally, len(arms))
		for round := range rounds {
			for turn := range arms {
				i := (turn + round) % len(arms)
				if err := arms[i].play(ctx, trial, 3*round, &tallies[i]); err != nil {
					return Comparison{}, err
				}
			}
		}
		for i, a := range arms {
			result.Rows = append(result.Rows, tallies[i].row(a.name, trial.name))
		}
	}
	return result, nil
}

func (a *arm) play(ctx context.Context, trial trial, moment int, into *tally) error {
	outcomes := make([]outcome, trial.atOnce)
	used, err := a.testbed.meter(ctx, moment, func() error {
		runs, ctx := errgroup.WithContext(ctx)
		for i := range outcomes {
			runs.Go(func() (err error) { outcomes[i], err = a.run(ctx, trial.input); return err })
		}
		return runs.Wait()
	})
	for i := 0; err == nil && i < len(outcomes); i++ {
		if err = trial.check(outcomes[i].Output); err != nil {
			err = fmt.Errorf("%s: %w", a.name, err)
		}
	}
	into.outcomes, into.rounds = append(into.outcomes, outcomes...), append(into.rounds, used)
	return err
}

type tally struct {
	outcomes []outcome
	rounds   []usage
}

func (t tally) row(design, name string) Row {
	r, runs := Row{Design: design, Case: name, Runs: len(t.outcomes)}, float64(len(t.outcomes))
	var reads, elected, agreed float64
	for _, o := range t.outcomes {
		r.LatencyMs, reads = r.LatencyMs+milliseconds(o.latency)/runs, reads+float64(o.reads)
		r.Local, r.Hops, r.Violations = r.Local+float64(o.local), r.Hops+float64(o.hops), r.Violations+float64(o.violations)
		for i, s := range o.Steps {
			r.ReadMs, r.WriteMs = r.ReadMs+s.ReadMs/runs, r.WriteMs+s.WriteMs/runs
			if s.Node == names[head] {
				r.AtHead += 1 / runs / float64(len(o.Steps)-1)
			}
			if s.Elected != "" && i < len(o.Steps)-1 {
				if elected++; s.Elected == s.Node {
					agreed++
				}
			}
		}
	}
	if r.Local, r.Hops, r.Violations = r.Local/reads, r.Hops/reads, r.Violations/reads; elected > 0 {
		r.Agreed = new(agreed / elected)
	}
	var took time.Duration
	for _, u := range t.rounds {
		took, r.CPUMs, r.PeakMB = took+u.took, r.CPUMs+milliseconds(u.cpu)/runs, r.PeakMB+u.peak/1e6/float64(len(t.rounds))
	}
	r.RunsPerSecond = runs / took.Seconds()
	return r
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1e3 }
