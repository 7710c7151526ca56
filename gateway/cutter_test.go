package gateway

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

var origin = time.Date(2026, 3, 4, 8, 0, 0, 0, time.UTC)

func ms(n int) time.Time { return origin.Add(time.Duration(n) * time.Millisecond) }

// twoSensors cuts windows of four slots of 10 ms.
func twoSensors() *cutter {
	return newCutter(Machine{Window: 4, Sensors: []Sensor{{Sampling: 10 * time.Millisecond}, {Sampling: 10 * time.Millisecond}}}, "e")
}

func reads(sensor, at int, value float64) change {
	return change{sensor: sensor, Sample: ngsild.Sample{Time: ms(at), Value: value}}
}

// describe gives each window's number, span in ms, and every sensor's value in each slot.
func describe(done [][]ngsild.Window) []string {
	var out []string
	for _, windows := range done {
		w := windows[0]
		text := fmt.Sprintf("#%d %d..%d", w.Seq, w.Start.Sub(origin).Milliseconds(), w.End.Sub(origin).Milliseconds())
		for _, w := range windows {
			text += " "
			for _, s := range w.Resample() {
				if s.Usable() {
					text += fmt.Sprint(s.Value)
				} else {
					text += "?"
				}
			}
		}
		out = append(out, text)
	}
	return out
}

func TestCutter(t *testing.T) {
	const hour = 3_600_000
	type step struct {
		at      int // the server's clock; -1 ends the connection
		changes []change
		want    string
	}
	both := func(at int, value float64) []change { return []change{reads(0, at, value), reads(1, at, value)} }
	for name, steps := range map[string][]step{
		"leaves with its last samples": {
			{-500, nil, ""}, {0, both(0, 1), ""}, {20, both(20, 2), ""}, {30, both(30, 3), "#1 -5..35 1123 1123"},
		},
		"an unchanging sensor holds its value": {
			{0, both(0, 1), ""}, {30, []change{reads(0, 30, 2)}, ""}, {40, nil, "#1 -5..35 1112 1111"},
			{125, nil, "#2 35..75 2222 1111, #3 75..115 2222 1111"},
		},
		"a short window is flushed, and nothing is held over a gap": {
			{0, both(0, 1), ""}, {10, nil, ""}, {-1, nil, "#1 -5..15 11 11"},
			{500, []change{reads(0, 500, 2)}, ""}, {-1, nil, "#2 495..505 2 ?"},
		},
		"nothing is flushed after a whole window": {
			{0, both(0, 1), ""}, {30, both(30, 2), "#1 -5..35 1112 1112"}, {-1, nil, ""},
		},
		"a late sample joins the next window": {
			{0, both(0, 1), ""}, {40, nil, "#1 -5..35 1111 1111"}, {45, []change{reads(1, 30, 2)}, ""}, {-1, nil, "#2 35..55 11 22"},
		},
		"first values that are hours old set no clock": {
			{0, both(-3*hour, 1), ""}, {40, nil, "#1 -5..35 1111 1111"},
		},
		"a source clock ahead of the server's": {
			{0, both(hour, 1), ""}, {40, nil, "#1 3599995..3600035 1111 1111"},
		},
		"the same, with an old setpoint": {
			{0, []change{reads(0, hour, 1), reads(1, hour-9000, 1)}, ""}, {40, nil, "#1 3599995..3600035 1111 1111"},
		},
		"a source clock behind the server's": {
			{hour, both(0, 1), ""}, {hour + 10, both(10, 2), "#1 3599995..3600005 1 1"}, {hour + 50, nil, "#2 5..45 2222 2222"},
		},
		"the clock is set forward": {
			{0, both(0, 1), ""}, {hour, both(hour, 2), "#1 -5..35 1111 1111"}, {hour + 40, nil, "#2 3599995..3600035 2222 2222"},
		},
		"the clock is set forward while nothing changes": {
			{0, both(0, 1), ""}, {hour, nil, "#1 -5..35 1111 1111"}, {hour + 40, nil, "#2 3599995..3600035 1111 1111"},
		},
		"the clock is set back": {
			{hour, both(hour, 1), ""}, {0, both(0, 2), "#1 3599995..3600005 1 1"}, {40, nil, "#2 -5..35 2222 2222"},
		},
		"the clock is set back while nothing changes": {
			{hour, both(hour, 1), ""}, {0, nil, "#1 3599995..3600005 1 1"}, {40, nil, "#2 -5..35 1111 1111"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := twoSensors()
			for _, s := range steps {
				var done [][]ngsild.Window
				if s.at == -1 {
					done = c.flush()
				} else {
					done = c.add(report{at: ms(s.at), changes: s.changes})
				}
				if got := strings.Join(describe(done), ", "); got != s.want {
					t.Fatalf("at %d: got %q, want %q", s.at, got, s.want)
				}
			}
		})
	}
}

func TestAStallIsAGap(t *testing.T) {
	c := twoSensors()
	c.add(report{at: ms(0), changes: []change{reads(0, 0, 1), reads(1, 0, 1)}})
	done := c.add(report{at: ms(3000), changes: []change{reads(0, 2000, 2)}, stalled: true})
	done = append(done, c.add(report{at: ms(3010), changes: []change{reads(0, 3000, 3)}})...)
	done = append(done, c.add(report{at: ms(3050)})...)
	want := []string{"#1 -5..35 1111 1111", "#2 1995..2035 2222 1111", "#3 2995..3035 3333 1111"}
	if diff := cmp.Diff(want, describe(done)); diff != "" {
		t.Error(diff)
	}
}

func TestAShortStallDropsNoLongWindow(t *testing.T) {
	c := newCutter(Machine{Window: 60, Sensors: []Sensor{{Sampling: time.Second}}}, "e")
	done := c.add(report{at: ms(0), changes: []change{reads(0, 0, 1)}})
	for at := 1000; at <= 181_000; at += 1000 {
		if at != 69_000 {
			done = append(done, c.add(report{at: ms(at), stalled: at == 70_000})...)
		}
	}
	if len(done) != 3 || !done[2][0].End.Equal(ms(179_500)) {
		t.Errorf("got %q", describe(done))
	}
}

// Whatever the times and however they are batched, each sample leaves exactly once, in aligned windows.
func TestCutterDropsNoSample(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		c, now, sent := twoSensors(), 0, map[float64]int{}
		var done [][]ngsild.Window
		for range 200 {
			now += random.IntN(30)
			if random.IntN(50) == 0 {
				now += random.IntN(200_000) - 100_000
			}
			r := report{at: ms(now), stalled: random.IntN(20) == 0}
			for range random.IntN(4) {
				at := now - random.IntN(25)
				if random.IntN(30) == 0 {
					at += random.IntN(200_000) - 100_000
				}
				r.changes = append(r.changes, reads(random.IntN(2), at, float64(len(sent))))
				sent[float64(len(sent))] = 1
			}
			if done = append(done, c.add(r)...); random.IntN(100) == 0 {
				done = append(done, c.flush()...)
			}
		}
		got := map[float64]int{}
		for i, windows := range append(done, c.flush()...) {
			for _, w := range windows {
				if w.Seq != uint64(i+1) || w.Start != windows[0].Start || w.End != windows[0].End || w.Slots < 1 || w.Slots > 4 {
					t.Fatalf("seed %d: window %d is %+v", seed, i+1, w)
				}
				for _, s := range w.Samples {
					if got[s.Value]++; !s.Time.Before(w.End) {
						t.Fatalf("seed %d: a sample at %s is in a window that ends at %s", seed, s.Time, w.End)
					}
				}
			}
		}
		if diff := cmp.Diff(sent, got); diff != "" {
			t.Fatalf("seed %d:\n%s", seed, diff)
		}
	}
}
