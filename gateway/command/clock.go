package command

import "time"

// clock is the wall clock, watched for being set back, which would give expired commands a second life.
type clock struct {
	read func() time.Time
	// last is the latest reading, and lastAt its time by the monotonic clock.
	last, lastAt time.Time
	// fellFrom is the latest time that the clock has been set back from.
	fellFrom time.Time
}

// now also reports how far the clock has been set back since the last reading, if it has.
func (c *clock) now() (now time.Time, setBack time.Duration) {
	const jitter = 100 * time.Millisecond
	// In this order, a pause between the readings never looks like a step back.
	expected := c.last.Add(time.Since(c.lastAt))
	now = c.read().UTC()
	c.last, c.lastAt = now, time.Now()
	if setBack = expected.Sub(now); setBack <= jitter {
		return now, 0
	}
	c.fellFrom = later(c.fellFrom, expected)
	return now, setBack
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
