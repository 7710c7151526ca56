package workload

import (
	"fmt"
	"io"
	"math/bits"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

// buckets is the number of bounds on a call's time, which double from a millisecond.
const buckets = 16

var (
	outcomes = [...]string{"ok", "skipped", "rejected", "failed", "refused"}
	// startedAt also spares a call the wall clock.
	startedAt = time.Now()
)

// meter counts a process's calls. It is written by hand because Prometheus's library would
// add megabytes to every function, for a few fixed series.
type meter struct {
	calls [len(outcomes)]atomic.Int64
	// within counts the calls by the first bound that they kept, and then those that kept none.
	within [buckets + 1]atomic.Int64
	took   atomic.Int64
}

func (m *meter) count(status int, took time.Duration) {
	var outcome int
	switch {
	case status == fasthttp.StatusNoContent:
		outcome = 1
	case status == fasthttp.StatusTooManyRequests:
		outcome = 4
	case status >= fasthttp.StatusInternalServerError:
		outcome = 3
	case status >= fasthttp.StatusBadRequest:
		outcome = 2
	}
	m.calls[outcome].Add(1)
	m.within[min(bits.Len64(uint64(max(took-1, 0)/time.Millisecond)), buckets)].Add(1)
	m.took.Add(int64(took))
}

// metrics answers in Prometheus's text format. The process's figures have the names that they have in the services.
func (p *process) metrics(rc *fasthttp.RequestCtx) {
	rc.SetContentType("text/plain; version=0.0.4; charset=utf-8")
	function := "function=" + strconv.Quote(p.Name)

	calls := family(rc, "pipit_function_calls_total", "counter", "Calls, by how they ended.")
	for i, outcome := range outcomes {
		calls(fmt.Sprintf("{%s,outcome=%q}", function, outcome), float64(p.meter.calls[i].Load()))
	}
	seconds, count := family(rc, "pipit_function_call_seconds", "histogram", "The time until a call's answer."), 0.0
	for i := range p.meter.within {
		bound := "+Inf"
		if count += float64(p.meter.within[i].Load()); i < buckets {
			bound = fmt.Sprint(float64(int(1)<<i) / 1000)
		}
		seconds(fmt.Sprintf("_bucket{%s,le=%q}", function, bound), count)
	}
	seconds("_sum{"+function+"}", time.Duration(p.meter.took.Load()).Seconds())
	seconds("_count{"+function+"}", count)
	family(rc, "pipit_function_calls_in_flight", "gauge", "Calls that have no answer yet.")("{"+function+"}", float64(p.inFlight.Load()))

	exported, dropped := p.Tracer.Counts()
	spans := family(rc, "pipit_spans_total", "counter", "Spans of traces, by whether the collector took them.")
	spans(`{outcome="exported"}`, float64(exported))
	spans(`{outcome="dropped"}`, float64(dropped))

	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	family(rc, "go_goroutines", "gauge", "Goroutines that exist.")("", float64(runtime.NumGoroutine()))
	family(rc, "go_memstats_heap_alloc_bytes", "gauge", "The heap's objects, with those not yet collected.")("", float64(memory.HeapAlloc))
	family(rc, "go_memstats_sys_bytes", "gauge", "Memory obtained from the system.")("", float64(memory.Sys))
	family(rc, "process_start_time_seconds", "gauge", "The start, in Unix time.")("", float64(startedAt.Unix()))
	var size, resident int
	statm, _ := os.ReadFile("/proc/self/statm") // only Linux has it
	if _, err := fmt.Sscan(string(statm), &size, &resident); err == nil {
		family(rc, "process_resident_memory_bytes", "gauge", "Resident memory.")("", float64(resident*os.Getpagesize()))
	}
}

// family begins a metric, and returns a function that adds a series, given what follows the name.
func family(w io.Writer, name, kind, help string) func(rest string, value float64) {
	fmt.Fprintf(w, "# HELP %s %s\n# TYPE %[1]s %[3]s\n", name, help, kind)
	return func(rest string, value float64) { fmt.Fprintln(w, name+rest, value) }
}
