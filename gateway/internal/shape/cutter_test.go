package shape

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pipit-fn/pipit/internal/uaclient"
)

func TestCutter(t *testing.T) {
	const hour = 3_600_000
	type step struct {
		at      int // the server's clock; -1 ends the connection
		changes []change
		want    string
	}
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
			{hour, both(0, 1), ""}, {hour + 10, both(10, 2), "#1 3599995..3600005 1 1"}, {hour + 50, nil, "#2 5..45 2222 2222 gap"},
		},
		"the clock is set forward": {
			{0, both(0, 1), ""}, {hour, both(hour, 2), "#1 -5..35 1111 1111"}, {hour + 40, nil, "#2 3599995..3600035 2222 2222 gap"},
		},
		"the clock is set forward while nothing changes": {
			{0, both(0, 1), ""}, {hour, nil, "#1 -5..35 1111 1111"}, {hour + 40, nil, "#2 3599995..3600035 1111 1111 gap"},
		},
		"the clock is set back": {
			{hour, both(hour, 1), ""}, {0, both(0, 2), "#1 3599995..3600005 1 1"}, {40, nil, "#2 -5..35 2222 2222 gap"},
		},
		"the clock is set back while nothing changes": {
			{hour, both(hour, 1), ""}, {0, nil, "#1 3599995..3600005 1 1"}, {40, nil, "#2 -5..35 1111 1111 gap"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(twoSensors())
			for _, s := range steps {
				if s.at == -1 {
					b.disconnect()
				} else {
					b.report(uaclient.Report{At: ms(s.at), Changes: s.changes})
				}
				b.expect(t, s.want)
			}
		})
	}
}

func TestAStallIsAGap(t *testing.T) {
	b := newBench(twoSensors())
	b.report(uaclient.Report{At: ms(0), Changes: both(0, 1)})
	b.report(uaclient.Report{At: ms(3000), Changes: []change{reads(0, 2000, 2)}, Stalled: true})
	b.report(uaclient.Report{At: ms(3010), Changes: []change{reads(0, 3000, 3)}})
	b.report(uaclient.Report{At: ms(3050)})
	b.expect(t, "#1 -5..35 1111 1111, #2 1995..2035 2222 1111 gap, #3 2995..3035 3333 1111 gap")
}

func TestAShortStallDropsNoLongWindow(t *testing.T) {
	b := newBench(Plan{Step: time.Second, Slots: 60, Sensors: []Sensor{{Sampling: time.Second, Scale: 1}}})
	b.report(uaclient.Report{At: ms(0), Changes: []change{reads(0, 0, 1)}})
	for at := 1000; at <= 181_000; at += 1000 {
		if at != 69_000 {
			b.report(uaclient.Report{At: ms(at), Stalled: at == 70_000})
		}
	}
	if len(b.writes) != 3 || !b.writes[2][0].End.Equal(ms(179_500)) {
		t.Errorf("got %q", b.news())
	}
}

func TestALossMarksEveryWindowThatItMayTouch(t *testing.T) {
	b := newBench(twoSensors())
	b.report(uaclient.Report{At: ms(0), Changes: both(0, 1)})
	b.report(uaclient.Report{At: ms(90), Changes: both(90, 2), Lost: "a queue overflowed"})
	b.report(uaclient.Report{At: ms(165)})
	b.expect(t, "#1 -5..35 1111 1111 gap, #2 35..75 1111 1111 gap, #3 75..115 1222 1222 gap, #4 115..155 2222 2222")
}

func TestABacklogThatComesSensorBySensorStaysAligned(t *testing.T) {
	b := newBench(twoSensors())
	b.report(uaclient.Report{At: ms(0), Changes: both(0, 1)})
	b.report(uaclient.Report{At: ms(70), Changes: []change{reads(0, 20, 2), reads(0, 70, 3)}, More: true})
	b.report(uaclient.Report{At: ms(70), Changes: []change{reads(1, 20, 2), reads(1, 70, 3)}})
	b.expect(t, "#1 -5..35 1122 1122, #2 35..75 2223 2223")
}

func TestWindowsByTimeEndOnTheClock(t *testing.T) {
	plan := twoSensors()
	plan.OnTheClock = true
	b := newBench(plan)
	b.report(uaclient.Report{At: ms(23), Changes: both(23, 1)})
	b.report(uaclient.Report{At: ms(51), Changes: both(51, 2)})
	b.report(uaclient.Report{At: ms(90)})
	b.expect(t, "#1 20..40 11 11, #2 40..80 1222 1222")
}

// Whatever the times and however they are batched, each sample leaves exactly once, in aligned
// windows, also if the shaper is replaced by one restored from its snapshot.
func TestCutterDropsNoSample(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		plan := twoSensors()
		plan.OnTheClock = seed%3 == 1
		if seed%3 == 2 {
			plan.Heartbeat = time.Second
		}
		b, now, sent := newBench(plan), 0, map[float64]int{}
		for range 200 {
			now += random.IntN(30)
			if random.IntN(50) == 0 {
				now += random.IntN(200_000) - 100_000
			}
			r := uaclient.Report{At: ms(now), Stalled: random.IntN(20) == 0, More: random.IntN(10) == 0}
			for range random.IntN(4) {
				at := now - random.IntN(25)
				if random.IntN(30) == 0 {
					at += random.IntN(200_000) - 100_000
				}
				r.Changes = append(r.Changes, reads(random.IntN(2), at, float64(len(sent))))
				sent[float64(len(sent))] = 1
			}
			switch b.report(r); random.IntN(100) {
			case 0:
				b.disconnect()
			case 1:
				b.Flush()
			case 2, 3, 4:
				snapshot := b.AppendSnapshot(nil)
				if b.Shaper = New(plan, b.keep, func(int, string) {}); b.Restore(snapshot) != nil {
					t.Fatalf("seed %d: the snapshot is refused", seed)
				}
			}
		}
		b.Flush()
		got := map[float64]int{}
		for i, write := range b.writes {
			for _, w := range write {
				if w.Start != write[0].Start || w.End != write[0].End || w.Slots < 1 || w.Slots > 4 {
					t.Fatalf("seed %d: window %d is %+v", seed, i+1, w)
				}
				for _, s := range w.Samples {
					if got[s.Value]++; !s.Time.Before(w.End) && plan.Heartbeat == 0 {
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
