package spool

import (
	"cmp"
	"slices"
	"time"
)

// index is what is known of the log without reading it.
type index struct {
	// segments are oldest first. Only the oldest is ever deleted, so no frame outlives one that supersedes it.
	segments []*segment
	streams  map[string]*stream
	// advanced and removed are the changes that are yet to be written.
	advanced map[*stream]bool
	removed  []string
}

// place is where a frame lies. Segments count from 1, so the zero place is nowhere.
type place struct{ segment, offset, size uint32 }

type stream struct {
	name       string
	done, last uint64
	state      []byte
	mark       place
	// places are those of the latest records, ending with last.
	places []place
}

func newIndex() index { return index{streams: map[string]*stream{}, advanced: map[*stream]bool{}} }

func (t *stream) first() uint64 { return t.last + 1 - uint64(len(t.places)) }

func (t *stream) describe() Stream {
	return Stream{Name: t.name, First: t.first(), Done: t.done, Last: t.last, State: t.state}
}

// extend notes that the stream has records up to n.
func (t *stream) extend(n uint64) {
	if n > t.last && len(t.places) > 0 {
		t.places = append(t.places, make([]place, n-t.last)...)
	}
	t.last = max(t.last, n)
}

// forget drops the places of the records up to n.
func (t *stream) forget(n uint64) {
	if n >= t.last {
		t.places = nil
	} else if n >= t.first() {
		t.places = t.places[n+1-t.first():]
	}
}

func (x *index) segment(id uint32) *segment {
	if i, found := slices.BinarySearchFunc(x.segments, id, func(g *segment, id uint32) int { return cmp.Compare(g.id, id) }); found {
		return x.segments[i]
	}
	return nil
}

func (x *index) active() *segment { return x.segments[len(x.segments)-1] }

// locate returns a nil segment if the record is not held.
func (x *index) locate(t *stream, n uint64) (place, *segment) {
	if t == nil || n < t.first() || n > t.last {
		return place{}, nil
	}
	at := t.places[n-t.first()]
	return at, x.segment(at.segment)
}

// usage returns the log's size, and how much of that is still needed.
func (x *index) usage() (size, needed int64) {
	for _, g := range x.segments {
		size, needed = size+g.size, needed+g.waiting+g.marks
	}
	return size, needed
}

// apply notes a frame of the log, at the opening or as it is written.
func (x *index) apply(t *stream, f frame, at place, now time.Time) {
	switch f.kind {
	case kindRecord:
		x.put(t, f.last, at)
	case kindMark:
		x.unmark(t)
		t.mark, t.state = at, f.data
		x.segment(at.segment).marks += int64(at.size)
		fallthrough
	case kindDone:
		t.extend(max(f.last, f.done))
		x.finish(t, f.done, now)
	case kindRemoval:
		x.remove(t, now)
	}
}

// put places a record that is new, or has been moved.
func (x *index) put(t *stream, n uint64, at place) {
	if t.extend(n); n < t.first() {
		t.places = append(make([]place, t.first()-n), t.places...)
	}
	if n > t.done {
		if old, g := x.locate(t, n); g != nil {
			g.waiting -= int64(old.size)
		}
		x.segment(at.segment).waiting += int64(at.size)
	}
	t.places[n-t.first()] = at
}

// finish marks the records up to n as done.
func (x *index) finish(t *stream, n uint64, now time.Time) {
	if n = min(n, t.last); n <= t.done {
		return
	}
	for i := max(t.done+1, t.first()); i <= n; i++ {
		if at, g := x.locate(t, i); g != nil {
			g.waiting, g.used = g.waiting-int64(at.size), now
		}
	}
	t.done, x.advanced[t] = n, true
}

func (x *index) unmark(t *stream) {
	if g := x.segment(t.mark.segment); g != nil {
		g.marks -= int64(t.mark.size)
	}
}

func (x *index) remove(t *stream, now time.Time) {
	x.finish(t, t.last, now)
	x.unmark(t)
	delete(x.advanced, t)
	delete(x.streams, t.name)
}

// dropOldest takes the oldest segment out of the index.
func (x *index) dropOldest() *segment {
	oldest := x.segments[0]
	x.segments = slices.Delete(x.segments, 0, 1)
	for _, t := range x.streams {
		held := slices.IndexFunc(t.places, func(at place) bool { return at.segment > oldest.id })
		if held < 0 {
			held = len(t.places)
		}
		t.forget(t.first() + uint64(held) - 1)
	}
	return oldest
}
