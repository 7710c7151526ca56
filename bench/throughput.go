package main

import (
	"bytes"
	"context"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/process"
	"github.com/pipit-fn/pipit/bench/internal/stats"
)

const connections = 32

// throughput has the two take turns, so that a slow spell of the machine hits both.
func (b bench) throughput(ctx context.Context, ours, baseline process.Server, path string) error {
	if _, err := exec.LookPath("wrk"); err != nil {
		return skipError("wrk is not on PATH")
	}
	var both [2]*process.Running
	for i, s := range []process.Server{ours, baseline} {
		var err error
		if both[i], err = s.Start(ctx); err != nil {
			return err
		}
		defer both[i].Stop()
		if _, err := load(ctx, both[i].URL+path, time.Second); err != nil { // to warm it up
			return err
		}
	}
	var rates [2][]float64
	var ratios []float64
	for round := range b.rounds {
		for turn := range both {
			i := (round + turn) % 2
			rate, err := load(ctx, both[i].URL+path, b.duration)
			if err != nil {
				return err
			}
			rates[i] = append(rates[i], rate)
		}
		ratios = append(ratios, rates[0][round]/rates[1][round])
	}
	fmt.Printf("%s: %.0f calls/s; %s: %.0f calls/s; ratio %.2f (rounds from %.2f to %.2f); peak memory %.1f and %.1f MB\n",
		ours.Name, stats.Median(rates[0]), baseline.Name, stats.Median(rates[1]), stats.Median(ratios), slices.Min(ratios), slices.Max(ratios),
		both[0].PeakMemory(), both[1].PeakMemory())
	return nil
}

// load returns the calls a second, all of which must succeed.
func load(ctx context.Context, url string, d time.Duration) (float64, error) {
	report, err := exec.CommandContext(ctx, "wrk", "-t1", fmt.Sprint("-c", connections), fmt.Sprintf("-d%.0fs", d.Seconds()), url).CombinedOutput()
	rate := regexp.MustCompile(`Requests/sec:\s+(\S+)`).FindSubmatch(report)
	if err != nil {
		return 0, fmt.Errorf("wrk: %w\n%s", err, report)
	} else if rate == nil || bytes.Contains(report, []byte("Non-2xx")) || bytes.Contains(report, []byte("Socket errors")) {
		return 0, fmt.Errorf("calls failed:\n%s", report)
	}
	return strconv.ParseFloat(string(rate[1]), 64)
}
