package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/firerun"
	"github.com/pipit-fn/pipit/internal/folder"
	"github.com/pipit-fn/pipit/internal/testbed"
)

var experimentNames = []string{"sizes", "load", "bundles", "wildfire"}

// experiments are what pipit testbed runs.
type experiments struct {
	testbed.Options
	only      []string
	megabytes []float64
	atOnce    []int
	rounds    int
	images    []testbed.Image
}

func testbedCommand() *cobra.Command {
	var x experiments
	var plots string
	var embedded, asJSON bool
	cmd := &cobra.Command{
		Use: "testbed [IMAGE...]", Short: "Compare placements of a workflow on eight emulated nodes",
		Long: `Start Skylark's published testbed on loopback: seven satellites and a cloud node, each with
its own Redis and functions, behind emulated links that change. Run the published experiments
on random bytes, and the wildfire workflow on each IMAGE. By default that takes about ten minutes.`,
		Example: "  pipit testbed --plots plots scene.tif\n  pipit testbed --only sizes --sizes 5 --rounds 1",
	}
	flags := cmd.Flags()
	flags.StringSliceVar(&x.only, "only", experimentNames, "the `experiments` to run")
	flags.Float64Var(&x.Speed, "speed", 10, "the `factor` by which the links are sped up")
	flags.Float64SliceVar(&x.megabytes, "sizes", []float64{5, 10, 25, 50}, "the state's sizes, in `MB`")
	flags.IntSliceVar(&x.atOnce, "at-once", []int{5, 10, 20, 35, 50}, "the `numbers` of runs of 2 MB at once")
	flags.IntVar(&x.rounds, "rounds", 7, "how often each case runs, but load and bundles at most three times")
	flags.DurationVar(&x.ColdStart, "cold-start", 400*time.Millisecond, "how long a function's first call on a node waits")
	flags.BoolVar(&embedded, "embedded", false, "use an embedded Redis, as without redis-server on PATH")
	flags.StringVar(&plots, "plots", "", "write SVG plots to this `folder`")
	flags.BoolVar(&asJSON, "json", false, "print the results as JSON")
	offer(cmd, "only", experimentNames...)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if err := x.prepare(paths, flags.Changed("only")); err != nil {
			return err
		}
		if plots != "" { // before the minutes are spent
			if err := os.MkdirAll(plots, 0o755); err != nil {
				return err
			}
		}
		if !embedded {
			x.RedisServer, _ = exec.LookPath("redis-server") // the report says which ran
		}
		if len(paths) == 0 && !flags.Changed("only") {
			printNotes(cmd, "name some images to run the wildfire workflow too")
		}
		x.Logger, x.Progress = newLogger(cmd, slog.LevelWarn), func(what string) { fmt.Fprintln(cmd.ErrOrStderr(), what) }
		report, err := x.run(cmd.Context())
		if err != nil {
			return err
		}
		if asJSON {
			err = printJSON(cmd, report)
		} else {
			report.Print(cmd.OutOrStdout())
		}
		if plots != "" {
			for name, svg := range report.Plots() {
				err = errors.Join(err, folder.WriteFile(filepath.Join(plots, name), svg))
			}
		}
		return err
	}
	return cmd
}

// prepare checks the flags, and reads the images.
func (x *experiments) prepare(paths []string, chosen bool) error {
	switch {
	case len(x.only) == 0 || slices.ContainsFunc(x.only, func(name string) bool { return !slices.Contains(experimentNames, name) }):
		return errors.New("--only takes any of " + strings.Join(experimentNames, ", "))
	case chosen && slices.Contains(x.only, "wildfire") != (len(paths) > 0):
		return errors.New("images are for the experiment wildfire, which needs at least one")
	case !(x.Speed >= 1 && x.Speed <= 1000):
		return errors.New("--speed must be from 1 to 1000")
	case len(x.megabytes) == 0 || !(slices.Min(x.megabytes) > 0 && slices.Max(x.megabytes) <= 64):
		return errors.New("--sizes must be over 0, and at most 64")
	case len(x.atOnce) == 0 || slices.Min(x.atOnce) < 1 || slices.Max(x.atOnce) > 200:
		return errors.New("--at-once must be from 1 to 200")
	case x.rounds < 1:
		return errors.New("--rounds must be at least 1")
	}
	for _, path := range paths {
		data, err := firerun.ReadFile(path)
		if err != nil {
			return err
		}
		x.images = append(x.images, testbed.Image{Name: filepath.Base(path), Data: data})
	}
	return nil
}

func (x *experiments) run(ctx context.Context) (testbed.Report, error) {
	report := testbed.Report{Speed: x.Speed, Redis: "redis-server"}
	if x.RedisServer == "" {
		report.Redis = "embedded"
	}
	t, err := testbed.Start(x.Options)
	if err != nil {
		return report, err
	}
	defer t.Close()
	wanted := func(name string) bool { return err == nil && slices.Contains(x.only, name) }
	if wanted("wildfire") && len(x.images) > 0 { // first, as an image may be refused
		report.Wildfire = new(testbed.Comparison)
		*report.Wildfire, err = t.Wildfire(ctx, x.images, x.rounds)
	}
	if wanted("sizes") {
		report.Sizes = new(testbed.Comparison)
		*report.Sizes, err = t.Sizes(ctx, x.megabytes, x.rounds)
	}
	// These two are long, and vary little from round to round.
	if wanted("load") {
		report.Load = new(testbed.Comparison)
		*report.Load, err = t.Load(ctx, 2, x.atOnce, min(x.rounds, 3))
	}
	if wanted("bundles") {
		cases := []testbed.BundleCase{{Depth: 5, Bytes: 10e3, RTTMs: 45, Speed: 1}}
		for _, rtt := range []float64{0, 45} {
			for depth := 2; depth <= 5; depth++ {
				cases = append(cases, testbed.BundleCase{Depth: depth, Bytes: 10e6, RTTMs: rtt, Speed: x.Speed})
			}
		}
		report.Bundles, err = t.Bundles(ctx, cases, min(x.rounds, 3))
	}
	return report, err
}
