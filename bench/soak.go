package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/process"
	"github.com/pipit-fn/pipit/bench/internal/stats"
	"github.com/pipit-fn/pipit/internal/backoff"
)

const (
	soakMachines, soakFifths = 200, 5
	resultTarget             = 5 * time.Second
)

// soak runs a whole site for long, with its providers failing in turn.
func (b bench) soak(ctx context.Context) error {
	return b.withFactory(ctx, soakMachines, func(ctx context.Context, f *factory) error {
		failing, stop := context.WithTimeout(ctx, b.long)
		defer stop()
		faults := make(chan error, 1)
		go func() { faults <- f.failProviders(ctx, failing.Done()) }()

		before := process.MachineTime()
		memory, goroutines := map[string][]float64{}, map[string][]float64{}
		for backoff.Sleep(failing, time.Second) {
			for _, name := range factoryParts {
				memory[name] = append(memory[name], f.parts[name].Memory())
				goroutines[name] = append(goroutines[name], goroutinesOf(f.parts[name]))
			}
			memory["redis"] = append(memory["redis"], f.parts["redis"].Memory())
		}
		if err := errors.Join(<-faults, ctx.Err(), f.failure()); err != nil {
			return err
		}
		fmt.Printf("%d machines for %s; providers were killed %d times, and frozen %d times\n", soakMachines, b.long, f.kills, f.freezes)
		idle, stolen := process.MachineTime().Since(before)
		fmt.Printf("the cores were idle for %.0f%% of the time, and a hypervisor took %.1f%%\n", 100*idle, 100*stolen)
		w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprintln(w, "the median of each fifth\tMB\tgoroutines")
		for _, name := range append(slices.Clone(factoryParts), "redis") {
			fmt.Fprintf(w, "%s\t%s\t%s\n", name, fifths(memory[name]), fifths(goroutines[name]))
		}
		return errors.Join(w.Flush(), f.account(ctx))
	})
}

func fifths(values []float64) (text string) {
	for part := range slices.Chunk(values, max((len(values)+soakFifths-1)/soakFifths, 1)) {
		text += fmt.Sprintf("%-6.0f", stats.Median(part))
	}
	return text
}

// goroutinesOf is 0 if the process does not say.
func goroutinesOf(r *process.Running) (n float64) {
	metrics, _ := get(r, "/metrics")
	_, rest, _ := strings.Cut("\n"+string(metrics), "\ngo_goroutines ")
	_, _ = fmt.Sscan(rest, &n)
	return n
}
