package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/process"
	"github.com/pipit-fn/pipit/bench/internal/results"
	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/backoff"
)

// account stops the machines, and follows every value and window to its end. It fails if one is lost or late.
func (f *factory) account(ctx context.Context) error {
	f.stopMachines()
	f.playing.Wait()
	l := ledger{made: f.made}
	for limit := time.Now().Add(time.Minute); ; {
		if !backoff.Sleep(ctx, time.Second) {
			return ctx.Err()
		}
		scored := l.results.Scored
		err := errors.Join(getJSON(f.parts["gateway"], "/status", &l.gateway), getJSON(f.parts["broker"], "/results", &l.results), getJSON(f.parts["bridge"], "/status", &l.bridge))
		if err != nil {
			return err
		}
		if l.results.Scored > scored { // a backlog is no loss
			limit = time.Now().Add(time.Minute)
		}
		if l.lost() == nil || time.Now().After(limit) {
			l.print()
			return cmp.Or(l.lost(), l.late())
		}
	}
}

// ledger is what each part says has passed it.
type ledger struct {
	made    map[string]*output
	gateway gateway.Status
	results results.Tally
	bridge  bridge.Status
}

// read sums up the gateway's machines.
func (l *ledger) read() (all gateway.MachineStatus) {
	for _, m := range l.gateway.Machines {
		all.Samples, all.Windows, all.Gaps = all.Samples+m.Samples, all.Windows+m.Windows, all.Gaps+m.Gaps
	}
	return all
}

// lost names the first place on the way at which something is missing.
func (l *ledger) lost() error {
	for _, m := range l.gateway.Machines {
		switch made := l.made[m.Entity]; {
		case made.rows == 0:
			return fmt.Errorf("the gateway never subscribed to %s", m.Entity)
		case m.Samples != made.values:
			return fmt.Errorf("%s made %d values, and %d were read", m.Entity, made.values, m.Samples)
		case m.Windows < made.rows/factoryRows-1: // the last may wait for a row that never comes
			return fmt.Errorf("%s made %d rows, which gave only %d windows", m.Entity, made.rows, m.Windows)
		}
	}
	switch windows, r, findings := l.read().Windows, l.results, l.bridge.Triggers[1]; {
	case len(l.gateway.Machines) != len(l.made):
		return fmt.Errorf("the gateway reads %d of %d machines", len(l.gateway.Machines), len(l.made))
	case int64(r.Scored) != windows || r.Holes > 0 || r.Unjudged > 0:
		return fmt.Errorf("%d windows gave %d results, with %d holes and %d without a score", windows, r.Scored, r.Holes, r.Unjudged)
	case findings.Delivered != windows:
		return fmt.Errorf("alarm took %d of %d results", findings.Delivered, windows)
	}
	for _, t := range l.bridge.Triggers { // a repeat could make up for these in the sums
		if dropped := t.Failed + t.Stale + t.Lost + t.Missed; dropped > 0 {
			return fmt.Errorf("the trigger %s gave up on %d events or gaps", t.Trigger, dropped)
		}
	}
	return nil
}

func (l *ledger) late() error {
	if l.results.Within(1) > int(resultTarget.Milliseconds()) {
		return errors.New("a result was late")
	}
	return nil
}

func (l *ledger) print() {
	var values int64
	for _, made := range l.made {
		values += made.values
	}
	read, r, windows, findings := l.read(), l.results, l.bridge.Triggers[0], l.bridge.Triggers[1]
	fmt.Printf("%d values made, %d read, %d gaps\n", values, read.Samples, read.Gaps)
	fmt.Printf("  %d windows (%d fetched), %d results (%d holes, %d without a score), %d taken by alarm, %d dead letters\n",
		read.Windows, windows.Fetched, r.Scored, r.Holes, r.Unjudged, findings.Delivered, l.bridge.Letters.Held)
	fmt.Printf("  from a window's end to its result, ms: p50 %d, p99 %d, most %d; the target is %d\n", r.Within(0.5), r.Within(0.99), r.Within(1), resultTarget.Milliseconds())
}

func get(from *process.Running, path string) ([]byte, error) {
	resp, err := (&http.Client{Timeout: 10 * time.Second}).Get(from.URL + path)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(resp.Body)
	return body, errors.Join(err, resp.Body.Close())
}

func getJSON[T any](from *process.Running, path string, into *T) error {
	body, err := get(from, path)
	if err != nil {
		return err
	}
	return json.Unmarshal(body, into)
}
