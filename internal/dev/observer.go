package dev

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/machine"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// observer watches what the functions are given and what they answer. It takes no part in the pipeline.
type observer struct {
	live   io.Writer
	ledger *ledger // nil when the machines are real
	replay bool
	// verdicts is nil unless they are wanted.
	verdicts *verdicts
	// show passes an entity to the console.
	show func(ngsild.Entity)

	mu       sync.Mutex
	machines map[string]*watched
	seen     Summary
	latency  histogram
	// reached counts the changes in the windows that the anomaly function has had.
	reached int64
	// judged and weighed count the windows that anomaly and alarm have dealt with.
	judged, weighed int64
}

type watched struct {
	gateway.Machine
	epoch string
	// What anomaly and alarm have answered.
	windows, results tally
	alarm            alarm.Alarm
	// lastAnswer is the user's function's.
	lastAnswer string
}

func newObserver(live io.Writer, machines []gateway.Machine, simulated *machine.Machine, replay bool) *observer {
	o := &observer{live: live, replay: replay, machines: map[string]*watched{}, latency: histogram{}}
	o.seen.Providers, o.seen.Incidents = map[string]int64{}, []Incident{}
	for _, m := range machines {
		o.machines[m.Entity] = &watched{Machine: m}
	}
	if simulated != nil {
		o.ledger = newLedger(simulated.Period)
	}
	return o
}

// progress grows with each window that a function deals with.
func (o *observer) progress() int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.judged + o.weighed
}

// caughtUp reports whether both functions have dealt with each machine's last window.
func (o *observer) caughtUp(machines []gateway.MachineStatus) bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.weighed >= o.judged && !slices.ContainsFunc(machines, func(m gateway.MachineStatus) bool {
		return o.machines[m.Entity].windows.last.Seq != uint64(m.Windows)
	})
}

func (o *observer) fault(at time.Time, ended, begun string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if ended != "" {
		o.print(at, "simulated fault ends: "+ended)
	}
	if begun != "" {
		o.print(at, "simulated fault begins: "+begun)
	}
}

func (o *observer) tell(text string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.print(time.Now(), text)
}

func (o *observer) print(at time.Time, text string) {
	fmt.Fprintf(o.live, "%s  %s\n", at.Local().Format("15:04:05.000"), text)
}

// served is called as a function returns, which is just after its write-back.
func (o *observer) served(x exchange) {
	now := time.Now()
	var input ngsild.Entity
	isEntity := json.Unmarshal(x.request.Body(), &input) == nil
	o.mu.Lock()
	defer o.mu.Unlock()
	if x.function == alarm.Name && x.response.StatusCode() == http.StatusOK {
		o.alarm(x.response.Body(), now)
		if answer := new(ngsild.Entity); json.Unmarshal(x.response.Body(), answer) == nil {
			o.show(*answer)
		}
	}
	if x.response.StatusCode() >= http.StatusMultipleChoices || !isEntity {
		return
	}
	id := input.ID
	if x.function == alarm.Name {
		id = strings.TrimSuffix(id, ":"+anomaly.Name)
	}
	m := o.machines[id]
	stamp, stamped := input.Stamp()
	if m == nil || !stamped { // a call that someone made by hand
		return
	}
	o.show(input)
	if x.function == anomaly.Name {
		if stamp.Epoch == m.epoch && m.windows.add(stamp) {
			o.judged++
			o.window(m, input, x, now)
		}
	} else if m.results.add(stamp) {
		o.weighed++
	}
}

// follow tells the observer which windows are the gateway's.
func (o *observer) follow(machines []gateway.MachineStatus) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, m := range machines {
		o.machines[m.Entity].epoch = m.Epoch
	}
}

// decode reads what a prebuilt function has just written.
func decode[T any](body []byte) (result T) {
	var e ngsild.Entity
	if mapping, err := ngsild.NewMapping[T](); err == nil && json.Unmarshal(body, &e) == nil {
		result, _ = mapping.Decode(e)
	}
	return result
}

func (o *observer) window(m *watched, input ngsild.Entity, x exchange, now time.Time) {
	windows := make([]ngsild.Window, len(m.Sensors))
	var lastSample time.Time
	for i, sensor := range m.Sensors {
		if json.Unmarshal(input.Attributes[sensor.Attribute].Value, &windows[i]) != nil {
			return
		}
		o.reached += int64(len(windows[i].Samples))
		if at := windows[i].Last().Time; len(windows[i].Samples) > 0 && at.After(lastSample) {
			lastSample = at
		}
	}
	where, row := fmt.Sprintf("window %d", windows[0].Seq), 0
	if o.ledger != nil {
		o.ledger.settle(windows)
	}
	if o.replay {
		row = o.ledger.rowBefore(windows[0].End)
		where = fmt.Sprintf("row %d", row)
	}
	took := ""
	if lastSample.After(windows[0].Start) { // a window in which nothing changed has no latency
		o.latency.add(now.Sub(lastSample))
		took = fmt.Sprintf(", %d ms", now.Sub(lastSample).Milliseconds())
	}
	o.seen.Providers[x.provider]++
	if string(x.response.Header.Peek(host.HeaderCold)) == "true" {
		took += ", cold start"
	}

	result := decode[anomaly.Result](x.response.Body())
	o.verdicts.add(m.Entity, row, result)
	finding := string(result.Verdict)
	if result.Score != nil {
		o.seen.Scored++
		finding = fmt.Sprintf("score %5.2f of %.2f  %-9s", *result.Score, result.Threshold, result.Verdict)
	} else if result.Reason != nil {
		o.seen.Unknown++
		finding += ": " + *result.Reason
	}
	if o.seen.Function == nil { // scores would bury the user's answers and compile errors
		o.print(now, fmt.Sprintf("%s  %-10s  %s  (%s%s)", m.name(), where, finding, x.provider, took))
	}
}

func (m *watched) name() string { return m.Entity[strings.LastIndexByte(m.Entity, ':')+1:] }
