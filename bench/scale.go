package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"text/tabwriter"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/process"
	"github.com/pipit-fn/pipit/internal/backoff"
)

// settling is left out of the figures for processor time.
const settling = 10 * time.Second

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

// group is processes that are counted together.
type group struct {
	name    string
	members []*process.Running
}

func (f *factory) groups() (all []group) {
	for _, name := range factoryParts {
		all = append(all, group{name, []*process.Running{f.parts[name]}})
	}
	for i, first := range f.providers[0] {
		functions := group{name: first.server.Name + ", all three"}
		for _, provider := range f.providers {
			functions.members = append(functions.members, provider[i].Running)
		}
		all = append(all, functions)
	}
	return append(all, group{"redis", []*process.Running{f.parts["redis"]}})
}

func (g group) cpu() (total time.Duration) {
	for _, r := range g.members {
		total += r.CPU()
	}
	return total
}

func (g group) memory() (total float64) {
	for _, r := range g.members {
		total += r.Memory()
	}
	return total
}
