package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/process"
	"github.com/pipit-fn/pipit/bench/internal/stats"
	"github.com/pipit-fn/pipit/internal/backoff"
)

const (
	soakMachines, soakFifths = 200, 5
	resultTarget             = 5 * time.Second
	// settling is left out of the figures for processor time.
	settling = 10 * time.Second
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

// scale sets what each part uses for few machines beside what it uses for many.
func (b bench) scale(ctx context.Context) error {
	const length = 30 * time.Second
	type use struct{ cores, megabytes float64 }
	var names []string
	uses := map[string][]use{}
	for _, machines := range []int{soakMachines / 10, soakMachines} {
		err := b.withFactory(ctx, machines, func(ctx context.Context, f *factory) error {
			backoff.Sleep(ctx, settling)
			groups := f.groups()
			before := make([]time.Duration, len(groups))
			for i, g := range groups {
				before[i] = g.cpu()
			}
			backoff.Sleep(ctx, length)
			names = names[:0]
			for i, g := range groups {
				names = append(names, g.name)
				uses[g.name] = append(uses[g.name], use{(g.cpu() - before[i]).Seconds() / length.Seconds(), g.memory()})
			}
			fmt.Printf("%d machines: ", machines)
			return errors.Join(f.failure(), f.account(ctx))
		})
		if err != nil {
			return err
		}
	}
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "for ten times the load\t% of a core\ttimes\tMB\ttimes")
	for _, name := range names {
		few, many := uses[name][0], uses[name][1]
		fmt.Fprintf(w, "%s\t%.1f to %.1f\t%.1f\t%.0f to %.0f\t%.1f\n", name,
			100*few.cores, 100*many.cores, many.cores/few.cores, few.megabytes, many.megabytes, many.megabytes/few.megabytes)
	}
	return w.Flush()
}
