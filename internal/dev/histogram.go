package dev

import (
	"maps"
	"math"
	"slices"
	"time"
)

// histogram counts durations in milliseconds to three significant digits, and at
// finest a tenth, so its size does not grow with the run.
type histogram map[float64]int

func (h histogram) add(d time.Duration) {
	tenths := math.Abs(float64(d)) / float64(100*time.Microsecond)
	unit := math.Pow(10, max(0, math.Floor(math.Log10(tenths))-2))
	h[math.Copysign(math.Round(tenths/unit)*unit/10, float64(d))]++
}

// percentile is by nearest rank, and 0 if nothing was counted.
func (h histogram) percentile(p int) float64 {
	total := 0
	for _, n := range h {
		total += n
	}
	rank := (total*p + 99) / 100
	for _, ms := range slices.Sorted(maps.Keys(h)) {
		if rank -= h[ms]; rank <= 0 {
			return ms
		}
	}
	return 0
}
