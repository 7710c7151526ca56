// Command bench runs Pipit's benchmarks, each beside its peers or baselines in the same run.
//
//	go run ./bench [PART...] [flags]
//
// Without a part it runs them all. It runs on Linux, from the repository's root. Other programs
// come from PATH, and what needs a missing one is skipped; docs/benchmarks.md lists them.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
)

// bench is one run.
type bench struct {
	dir            string
	rounds         int
	duration, long time.Duration
	keep           time.Duration
	pipit          string
	telegraf       string
	world          string
	label          string
	seed           uint64
}

func main() {
	var b bench
	flag.IntVar(&b.rounds, "rounds", 21, "how often each server and its baseline take turns")
	flag.DurationVar(&b.duration, "for", time.Second, "the length of a turn, in whole seconds")
	flag.DurationVar(&b.long, "soak", 15*time.Minute, "the length of soak")
	flag.DurationVar(&b.keep, "keep", time.Hour, "how long the gateway keeps a delivered window")
	flag.StringVar(&b.pipit, "pipit", "", "the `binary` that is measured (default: built from ./cmd/pipit)")
	flag.StringVar(&b.telegraf, "telegraf", "telegraf", "the `program` that the gateway is set beside")
	flag.StringVar(&b.world, "world", "", "measure just this world of live: "+worldNames())
	flag.StringVar(&b.label, "label", "", "the functions' label in live (default: none)")
	flag.Uint64Var(&b.seed, "seed", 1, "decides the calls and the providers' luck in live")
	var names []string
	for flag.Parse(); flag.NArg() > 0; _ = flag.CommandLine.Parse(flag.Args()[1:]) { // it exits on an error
		names = append(names, flag.Arg(0))
	}
	if b.world != "" && names == nil {
		names = []string{"live"}
	}
	if err := b.run(names); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run goes on after a part that fails.
func (b bench) run(names []string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	var known []string
	for _, p := range parts {
		known = append(known, p.name)
	}
	if i := slices.IndexFunc(names, func(name string) bool { return !slices.Contains(known, name) }); i >= 0 {
		return fmt.Errorf("no part is called %q; there are %s", names[i], strings.Join(known, ", "))
	} else if b.rounds < 1 || b.duration < time.Second || b.long < 10*time.Second {
		return errors.New("-rounds must be at least 1, -for at least 1s, and -soak at least 10s")
	}
	if b.dir, err = os.MkdirTemp("", "bench"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.dir) }()
	for _, p := range parts {
		if ctx.Err() != nil || names != nil && !slices.Contains(names, p.name) {
			continue
		}
		fmt.Printf("\n== %s\n", p.name)
		failure := p.measure(b, ctx)
		if _, ok := errors.AsType[skipError](failure); ok {
			fmt.Println(failure)
		} else if failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", p.name, failure))
		}
	}
	return err
}
