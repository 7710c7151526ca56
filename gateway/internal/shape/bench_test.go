package shape

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

type change = uaclient.Change

var origin = time.Date(2026, 3, 4, 8, 0, 0, 0, time.UTC)

func ms(n int) time.Time { return origin.Add(time.Duration(n) * time.Millisecond) }

// bench is a shaper, and copies of what has left it.
type bench struct {
	*Shaper
	seen   map[int]bool
	writes []Write
	shown  int
	// problems counts the samples that were dated anew.
	problems int
}

func newBench(plan Plan) *bench {
	b := &bench{seen: map[int]bool{}}
	b.Shaper = New(plan, b.keep, func(int, string) { b.problems++ })
	return b
}

func (b *bench) keep(write Write) {
	write = slices.Clone(write)
	for i := range write {
		write[i].Samples = slices.Clone(write[i].Samples)
	}
	b.writes = append(b.writes, write)
}

// twoSensors has windows of four slots of 10 ms.
func twoSensors() Plan {
	sensor := Sensor{Sampling: 10 * time.Millisecond, Scale: 1}
	return Plan{Step: sensor.Sampling, Slots: 4, Sensors: []Sensor{sensor, sensor}}
}

func reads(sensor, at int, value float64) change {
	return change{Item: sensor, Sample: ngsild.Sample{Time: ms(at), Value: value}}
}

// report marks each sensor's first change as that, as a subscription does.
func (b *bench) report(r uaclient.Report) {
	r.Changes = slices.Clone(r.Changes)
	for i, ch := range r.Changes {
		r.Changes[i].Initial, b.seen[ch.Item] = !b.seen[ch.Item], true
	}
	b.Add(r)
}

func (b *bench) disconnect() {
	b.Break("")
	clear(b.seen)
}

// news gives each write since it was last called: its number, its span in ms, and every sensor's value in each slot.
func (b *bench) news() string {
	var out []string
	for ; b.shown < len(b.writes); b.shown++ {
		write := b.writes[b.shown]
		text := fmt.Sprintf("#%d %d..%d", b.shown+1, write[0].Start.Sub(origin).Milliseconds(), write[0].End.Sub(origin).Milliseconds())
		for _, w := range write {
			text += " "
			for _, s := range w.Resample() {
				if s.Usable() {
					text += fmt.Sprint(s.Value)
				} else {
					text += "?"
				}
			}
		}
		if write[0].Gap != "" {
			text += " gap"
		}
		out = append(out, text)
	}
	return strings.Join(out, ", ")
}

func (b *bench) expect(t *testing.T, want string) {
	t.Helper()
	if got := b.news(); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func both(at int, value float64) []change { return []change{reads(0, at, value), reads(1, at, value)} }
