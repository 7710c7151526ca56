package dev

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// maxUnsettled is how many rows the simulated machine may be ahead of the function.
// It then waits, so a replay runs as fast as the stack can take it and no faster.
const maxUnsettled = 1000

// ledger compares the samples that the simulator produced with those that reached
// the function. A sample has arrived only if the function's windows give its sensor
// that exact value at that exact time, whether reported or held from before.
type ledger struct {
	period time.Duration
	room   chan struct{} // holds a token for each unsettled row

	mu                sync.Mutex
	began             time.Time
	unsettled         []row // oldest first
	produced, arrived int64
}

type row struct {
	at     time.Time
	values []float64
}

func newLedger(period time.Duration) *ledger {
	return &ledger{period: period, room: make(chan struct{}, maxUnsettled)}
}

// rowBefore returns the number, from 0, of the last row before a window's end.
func (l *ledger) rowBefore(end time.Time) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return int((end.Sub(l.began) - 1) / l.period)
}

// produce notes a row. It fails only if ctx ends while it waits for room.
func (l *ledger) produce(ctx context.Context, at time.Time, values []float64) error {
	select {
	case l.room <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.began.IsZero() {
		l.began = at
	}
	l.unsettled = append(l.unsettled, row{at, values})
	l.produced += int64(len(values))
	return nil
}

// settle takes one window for each sensor, and settles every row before their end.
func (l *ledger) settle(windows []ngsild.Window) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for ; len(l.unsettled) > 0 && l.unsettled[0].at.Before(windows[0].End); l.unsettled = l.unsettled[1:] {
		r := l.unsettled[0]
		for sensor, value := range r.values {
			if carries(windows[sensor], r.at, value) {
				l.arrived++
			}
		}
		<-l.room
	}
}

func carries(w ngsild.Window, at time.Time, value float64) bool {
	s := w.At(at)
	if at.Before(w.Start) && (!s.Time.Equal(at) || w.Held != nil && w.Held.Time.Equal(at)) { // neither in its own window nor late
		return false
	}
	if math.IsNaN(value) {
		return !s.Quality.Good() && s.Quality != ngsild.NoData
	}
	return s.Quality.Good() && s.Value == value
}

// writeOff gives up the older half of the rows if they are holding the machine up,
// and returns how many that was.
func (l *ledger) writeOff() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.unsettled) < maxUnsettled {
		return 0
	}
	l.unsettled = l.unsettled[maxUnsettled/2:]
	for range maxUnsettled / 2 {
		<-l.room
	}
	return maxUnsettled / 2
}

// count returns the samples produced, and how many of them are lost. Until the run
// is over, those that may still be on their way are not.
func (l *ledger) count(over bool) (produced, lost int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lost = l.produced - l.arrived
	if !over && len(l.unsettled) > 0 {
		lost -= int64(len(l.unsettled) * len(l.unsettled[0].values))
	}
	return l.produced, lost
}
