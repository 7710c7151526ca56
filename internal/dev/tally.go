package dev

import "github.com/pipit-fn/pipit/runtime/ngsild"

// maxLate is by how many events one may be overtaken and still count.
const maxLate = 1024

// tally lets each event of a stream count once, in whatever order they come.
type tally struct {
	last ngsild.Stamp
	seen [maxLate]uint64 // recent numbers, each at its remainder
}

// add reports whether the event is new.
func (t *tally) add(stamp ngsild.Stamp) bool {
	if stamp.Epoch != t.last.Epoch {
		*t = tally{last: stamp}
	}
	slot := &t.seen[stamp.Seq%maxLate]
	if *slot >= stamp.Seq {
		return false
	}
	*slot, t.last.Seq = stamp.Seq, max(t.last.Seq, stamp.Seq)
	return true
}
