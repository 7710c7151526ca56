package dev

import (
	"math"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func TestLedgerFindsEveryKindOfLoss(t *testing.T) {
	origin := time.Date(2026, 3, 4, 8, 0, 0, 0, time.UTC)
	at := func(row int) time.Time { return origin.Add(time.Duration(row) * time.Second) }
	sample := func(row int, value float64) ngsild.Sample { return ngsild.Sample{Time: at(row), Value: value} }
	window := func(from, to int, held *ngsild.Sample, samples ...ngsild.Sample) ngsild.Window {
		return ngsild.Window{Start: at(from), End: at(to), Held: held, Samples: samples}
	}
	failed := ngsild.Sample{Time: at(4), Quality: 0x808C0000}
	first, held := window(0, 3, nil, sample(0, 1), sample(2, 2)), new(sample(2, 2))
	second := window(3, 6, held, failed, sample(5, 3))

	for name, c := range map[string]struct {
		windows []ngsild.Window
		lost    int64
	}{
		"none":                 {[]ngsild.Window{first, second}, 0},
		"a duplicate":          {[]ngsild.Window{first, first, second}, 0},
		"the first window":     {[]ngsild.Window{second}, 3},
		"the last window":      {[]ngsild.Window{first}, 3},
		"one change":           {[]ngsild.Window{first, window(3, 6, held, failed)}, 1},
		"the held value":       {[]ngsild.Window{first, window(3, 6, nil, failed, sample(5, 3))}, 1},
		"a sensor's failure":   {[]ngsild.Window{first, window(3, 6, held, sample(5, 3))}, 1},
		"the seventh decimal":  {[]ngsild.Window{first, window(3, 6, held, failed, sample(5, 3.0000001))}, 1},
		"a sample's own time":  {[]ngsild.Window{window(0, 3, nil, sample(1, 1), sample(2, 2)), second}, 1},
		"nothing at all comes": {nil, 6},
	} {
		l := newLedger(time.Second)
		for row, value := range []float64{1, 1, 2, 2, math.NaN(), 3} {
			if err := l.produce(t.Context(), at(row), []float64{value}); err != nil {
				t.Fatal(err)
			}
		}
		if _, lost := l.count(false); lost != 0 {
			t.Errorf("%s: %d samples on their way count as lost", name, lost)
		}
		for _, w := range c.windows {
			l.settle([]ngsild.Window{w})
		}
		if produced, lost := l.count(true); produced != 6 || lost != c.lost {
			t.Errorf("%s: %d of %d lost, want %d of 6", name, lost, produced, c.lost)
		}
	}
}

func TestPercentiles(t *testing.T) {
	h := histogram{}
	if got := h.percentile(50); got != 0 {
		t.Errorf("of nothing: %v", got)
	}
	for i := range 100 {
		h.add(time.Duration(i*i) * 1010 * time.Microsecond)
	}
	if p1, p5, p50, p99 := h.percentile(1), h.percentile(5), h.percentile(50), h.percentile(99); p1 != 0 || p5 != 16.2 || p50 != 2430 || p99 != 9700 {
		t.Errorf("got %v, %v, %v, %v", p1, p5, p50, p99)
	}
}
