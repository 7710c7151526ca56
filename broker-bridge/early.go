package bridge

import (
	"slices"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// earlyEvent stands in memory for a stored event that came before its turn.
type earlyEvent struct {
	ngsild.Stamp
	record   uint64
	arrived  time.Time
	size     int64
	windowed bool
}

// earlyOf charges at least a kibibyte, so that the bound on bytes also bounds this index.
func earlyOf(e event, record uint64) earlyEvent {
	stamp := ngsild.Stamp{Epoch: strings.Clone(e.stamp.Epoch), Seq: e.stamp.Seq}
	return earlyEvent{stamp, record, e.arrived, max(int64(len(e.body)), 1<<10), e.windowed}
}

// earlyEvents are by ascending seq within an epoch, and the epochs in the order of their coming.
type earlyEvents []earlyEvent

// place returns where a stamp is, or belongs. That is nearly always at the end.
func (list earlyEvents) place(stamp ngsild.Stamp) (at int, found bool) {
	at = len(list)
	for i, e := range slices.Backward(list) {
		switch {
		case e.Epoch != stamp.Epoch:
		case e.Seq == stamp.Seq:
			return i, true
		case e.Seq < stamp.Seq:
			return i + 1, false
		default:
			at = i
		}
	}
	return at, false
}

func (list earlyEvents) firstOf(epoch string) (earlyEvent, bool) {
	for _, e := range list {
		if e.Epoch == epoch {
			return e, true
		}
	}
	return earlyEvent{}, false
}

// hold adds an event that is in the source's early stream, unless it is there twice.
func (b *Bridge) hold(s *source, e earlyEvent) bool {
	at, found := s.early.place(e.Stamp)
	if !found {
		s.early = slices.Insert(s.early, at, e)
		s.waiting.Add(1)
		b.earlyBytes.Add(e.size)
	}
	return !found
}

// letGo forgets the early events from one index up to another, and frees the records before those that are left.
func (b *Bridge) letGo(s *source, from, to int) {
	for _, e := range s.early[from:to] {
		b.earlyBytes.Add(-e.size)
	}
	if s.early = slices.Delete(s.early, from, to); len(s.early) == 0 {
		s.early = nil
	}
	s.waiting.Store(int64(len(s.early)))
	stream := s.stream(streamEarly)
	done := b.spool.Stream(stream).Last
	for _, e := range s.early {
		done = min(done, e.record-1)
	}
	b.spool.Done(stream, done)
}
