package elect

import (
	"cmp"
	"math"
	"time"
)

const (
	// DefaultBandwidth is the Mbit/s assumed of a link whose own is not known.
	DefaultBandwidth = 100
	// handOver is how long a path is taken to be down after one of its links ends.
	handOver = time.Second
	// Never is the time of a transfer that has no path. It is finite, so that costs
	// can be added and sent as JSON.
	Never = 1e9 * time.Millisecond
)

// instant is a time in nanoseconds since 1970, in a third of the room of a [time.Time].
type instant int64

const forever instant = math.MaxInt64

// instantOf stops at about 250 years either side of 1970, which leaves room to add to it.
func instantOf(t time.Time) instant {
	const limit = 8e9
	return instant(min(max(t.Unix(), -limit), limit)*int64(time.Second) + int64(t.Nanosecond()))
}

// pace is the nanoseconds that a byte takes. Unlike a bandwidth, it needs no division.
type pace float64

const slowest = pace(Never)

// paceOf takes Mbit/s, which is bits a microsecond.
func paceOf(bandwidth float64) pace {
	return min(pace(8*float64(time.Microsecond)/cmp.Or(bandwidth, DefaultBandwidth)), slowest)
}

// sending is how long bytes take.
func (p pace) sending(bytes int64) time.Duration {
	if ns := float64(bytes)*float64(p) + 0.5; ns < float64(Never) {
		return time.Duration(ns)
	}
	return Never
}

// transfer is how long it takes to move bytes along w, starting now. If a link ends
// first, what was sent is lost, and it all starts again after a hand-over.
func (w *way) transfer(bytes int64, now instant) time.Duration {
	if !w.exists() {
		return Never
	}
	took := w.rtt + w.pace.sending(bytes)
	if now+instant(took) > w.until {
		took += time.Duration(max(w.until, now)-now) + handOver
	}
	return took
}

// milliseconds converts a number that is not negative, and stops at a century or so.
func milliseconds(ms float64) time.Duration {
	return time.Duration(min(math.Round(ms*float64(time.Millisecond)), 1<<62))
}

func inMilliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
