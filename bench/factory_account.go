package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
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
	var tally results.Tally
	var read gateway.MachineStatus
	var triggers bridge.Status
	for limit, whole := time.Now().Add(time.Minute), false; !whole && time.Now().Before(limit) && backoff.Sleep(ctx, time.Second); {
		var machines gateway.Status
		scored := tally.Scored
		err := errors.Join(getJSON(f.parts["gateway"], "/status", &machines), getJSON(f.parts["broker"], "/results", &tally), getJSON(f.parts["bridge"], "/status", &triggers))
		if err != nil {
			return err
		}
		read = gateway.MachineStatus{}
		for _, m := range machines.Machines {
			read.Samples, read.Windows, read.Gaps = read.Samples+m.Samples, read.Windows+m.Windows, read.Gaps+m.Gaps
		}
		if tally.Scored > scored { // a backlog is no loss
			limit = time.Now().Add(time.Minute)
		}
		whole = int64(tally.Scored) == read.Windows && triggers.Triggers[1].Delivered == read.Windows
	}
	windows, findings := triggers.Triggers[0], triggers.Triggers[1]
	fmt.Printf("%d values made, %d read, %d gaps\n", f.changes.Load(), read.Samples, read.Gaps)
	fmt.Printf("  %d windows (%d fetched), %d results (%d holes, %d without a score), %d taken by alarm, %d dead letters\n",
		read.Windows, windows.Fetched, tally.Scored, tally.Holes, tally.Unjudged, findings.Delivered, triggers.Letters.Held)
	fmt.Printf("  from a window's end to its result, ms: p50 %d, p99 %d, most %d; the target is %d\n", tally.Within(0.5), tally.Within(0.99), tally.Within(1), resultTarget.Milliseconds())
	switch {
	case read.Samples != f.changes.Load() || int64(tally.Scored) != read.Windows || findings.Delivered != read.Windows || tally.Holes > 0:
		return errors.New("something was lost")
	case tally.Within(1) > int(resultTarget.Milliseconds()):
		return errors.New("a result was late")
	}
	return nil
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

// goroutinesOf is 0 if the process does not say.
func goroutinesOf(r *process.Running) (n float64) {
	metrics, _ := get(r, "/metrics")
	_, rest, _ := strings.Cut("\n"+string(metrics), "\ngo_goroutines ")
	_, _ = fmt.Sscan(rest, &n)
	return n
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
