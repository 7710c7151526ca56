package shape

import (
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// For four seconds one sensor changes every 10 ms and another every 100 ms, in reports of their own.
func TestWrongClocksMakeUpNoWindows(t *testing.T) {
	const hour = 3_600_000
	steady := func(skew int) func(int) int { return func(int) int { return skew } }
	glitch := func(at int) int {
		if at == 2000 {
			return 30_000
		}
		return 0
	}
	for name, c := range map[string]struct {
		skews   [2]func(at int) int
		redated int
	}{
		"none":              {[2]func(int) int{steady(0), steady(0)}, 0},
		"both alike":        {[2]func(int) int{steady(hour), steady(hour)}, 0},
		"one a little late": {[2]func(int) int{steady(0), steady(-500)}, 0},
		"one a little fast": {[2]func(int) int{steady(0), steady(500)}, 40},
		"one far ahead":     {[2]func(int) int{steady(0), steady(5000)}, 40},
		"one far behind":    {[2]func(int) int{steady(0), steady(-60_000)}, 39},
		"one glitch":        {[2]func(int) int{glitch, steady(0)}, 1},
		"both glitch":       {[2]func(int) int{glitch, glitch}, 1},
	} {
		b, samples := newBench(twoSensors()), 0
		for at := 0; at < 4000; at += 10 {
			for sensor, every := range []int{10, 100} {
				if at%every == 0 {
					ch := reads(sensor, at+c.skews[sensor](at), 1)
					ch.Served = ms(at)
					b.report(uaclient.Report{At: ms(at), Changes: []change{ch}})
				}
			}
		}
		b.Flush()
		var span time.Duration
		for _, write := range b.writes {
			span += write[0].End.Sub(write[0].Start)
			samples += len(write[0].Samples) + len(write[1].Samples)
		}
		if (span-4*time.Second).Abs() > b.span() || samples != 440 || b.problems != c.redated {
			t.Errorf("%s: windows over %s with %d samples, %d of them dated anew; want 4s, 440 and %d", name, span, samples, b.problems, c.redated)
		}
	}
}

func TestRightTimesStay(t *testing.T) {
	const minute, hour = 60_000, 3_600_000
	type sample struct{ sensor, source, want int }
	type step struct {
		at      int
		samples []sample
	}
	for name, steps := range map[string][]step{
		"a shared clock ahead, and an old setpoint": {
			{0, []sample{{0, hour, hour}, {1, 40 * minute, 40 * minute}}}, {10, []sample{{0, hour + 10, hour + 10}}},
		},
		"the clock is corrected while most are quiet": {
			{0, []sample{{0, hour, hour}, {1, hour, hour}, {2, hour, hour}}},
			{10, []sample{{0, hour + 10, hour + 10}, {1, hour + 10, hour + 10}, {2, hour + 10, hour + 10}}},
			{20, []sample{{0, 20, 20}}},
		},
		"a quiet sensor stops speaking for the clock": {
			{0, []sample{{0, 0, 0}, {1, 0, 0}}}, {10, []sample{{0, hour, 10}}}, {2 * minute, []sample{{0, hour, hour}}},
		},
		"a device's backlog": {
			{0, []sample{{0, 0, 0}, {1, 0, 0}}}, {6000, []sample{{1, 1000, 1000}, {1, 3000, 3000}, {1, 5900, 5900}}},
		},
		"a backlog on a slow clock keeps its order": {
			{0, []sample{{0, 0, 0}, {1, -hour, -hour}}}, {6000, []sample{{1, 1000 - hour, 1000}, {1, 6000 - hour, 6000}}},
		},
	} {
		skews := newSkews(3, 2*time.Second, func(int, string) {})
		for n, step := range steps {
			r := uaclient.Report{At: ms(step.at)}
			for _, s := range step.samples {
				r.Changes = append(r.Changes, change{Item: s.sensor, Sample: ngsild.Sample{Time: ms(s.source)}, Served: r.At, Initial: n == 0})
			}
			skews.align(r)
			for i, s := range step.samples {
				if got := r.Changes[i].Time; !got.Equal(ms(s.want)) {
					t.Errorf("%s: at %d, %+v is dated %s", name, step.at, s, got.Sub(origin))
				}
			}
		}
	}
}
