package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
)

const outageSteps, outageStep = 12, 5 * time.Second

// outage follows the gateway's memory while the broker is away, and until it has caught up.
func (b bench) outage(ctx context.Context, pipit string) error {
	server, err := b.startCounters(ctx, steadyPeriod)
	if err != nil {
		return err
	}
	defer server.Stop()
	dir, err := os.MkdirTemp(b.dir, "outage")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	var broker sink
	r, err := startGateway(ctx, pipit, dir, server, &broker)
	if err != nil {
		return err
	}
	defer r.stop()
	backoff.Sleep(ctx, warmUp)
	broker.leave()
	left, reached, before := time.Now(), broker.latest(), broker.read()
	if reached == 0 {
		return errors.Join(errors.New("no value arrived during the warm-up"), before.err, r.Err())
	}
	fmt.Printf("\nthe broker is away for %s, at the steady rate; MB resident every %s: %.1f", outageSteps*outageStep, outageStep, r.Memory())
	for range outageSteps {
		backoff.Sleep(ctx, outageStep)
		fmt.Printf(" %.1f", r.Memory())
	}
	fmt.Printf("\nthe spool then has %.0f MB\n", float64(sizeOf(dir))/1e6)

	if err := broker.open(ctx); err != nil {
		return err
	}
	back := time.Now()
	for broker.latest() < reached+int64(time.Since(left.Add(time.Second))/steadyPeriod) {
		if err := cmp.Or(ctx.Err(), server.Err(), r.Err()); err != nil {
			return err
		} else if time.Since(back) > 2*outageSteps*outageStep {
			return errors.New("the gateway does not catch up")
		}
		backoff.Sleep(ctx, 50*time.Millisecond)
	}
	after := broker.read()
	fmt.Printf("%.1f s after its return the gateway is less than a second behind: %d values arrived, %d are missing, and the peak was %.1f MB\n",
		time.Since(back).Seconds(), after.arrived-before.arrived, after.missing, r.PeakMemory())
	return cmp.Or(after.err, after.lost())
}

// sizeOf leaves out a file that goes while it looks.
func sizeOf(dir string) (size int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}
