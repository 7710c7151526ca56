// Command bench measures the hosts, the proxy, the gateway and the bridge, each beside its baselines in the same run.
//
//	go run ./bench [[-only] start|host|shim|proxy|memory|live|gateway|bridge|command] [flags]
//
// It runs on Linux, from the repository's root. Other programs come from PATH, and what
// needs a missing one is skipped: wrk for throughput; nginx, HAProxy and Traefik as the
// proxy's peers; Telegraf as the gateway's; and for the shim, Nuclio's processor built with this Go.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"
)

// bench is one run.
type bench struct {
	dir      string
	rounds   int
	duration time.Duration
	pipit    string
	telegraf string
	world    string
	label    string
	seed     uint64
}

type part struct {
	name    string
	measure func(bench, context.Context) error
}

var parts = []part{
	{"start", bench.start}, {"host", bench.host}, {"shim", bench.shim},
	{"proxy", bench.proxy}, {"memory", bench.memory}, {"live", bench.live},
	{"gateway", bench.gateway}, {"bridge", bench.bridge}, {"command", bench.command},
}

func main() {
	var b bench
	flag.IntVar(&b.rounds, "rounds", 21, "how often each server and its baseline take turns")
	flag.DurationVar(&b.duration, "for", time.Second, "the length of a turn, in whole seconds")
	flag.StringVar(&b.pipit, "pipit", "", "the `binary` that is measured (default: built from ./cmd/pipit)")
	flag.StringVar(&b.telegraf, "telegraf", "telegraf", "the `program` that the gateway is set beside")
	flag.StringVar(&b.world, "world", "", "measure just this world of live: "+worldNames())
	flag.StringVar(&b.label, "label", "", "the functions' label in live (default: none)")
	flag.Uint64Var(&b.seed, "seed", 1, "decides the calls and the providers' luck in live")
	only := flag.String("only", "", "measure just one of start, host, shim, proxy, memory, live, gateway, bridge and command")
	if flag.Parse(); flag.NArg() > 0 {
		*only = flag.Arg(0)
		_ = flag.CommandLine.Parse(flag.Args()[1:]) // it exits on an error
	}
	if err := b.run(*only); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b bench) run(only string) (err error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if b.world != "" && only == "" {
		only = "live"
	}
	chosen := slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return only != "" && p.name != only })
	if len(chosen) == 0 {
		return fmt.Errorf("nothing is called %q; -help lists what -only takes", only)
	} else if b.rounds < 1 || b.duration < time.Second {
		return errors.New("-rounds must be at least 1, and -for at least 1s")
	}
	if b.dir, err = os.MkdirTemp("", "bench"); err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(b.dir) }()
	for _, p := range chosen {
		if err := p.measure(b, ctx); err != nil {
			return fmt.Errorf("%s: %w", p.name, err)
		}
	}
	return nil
}
