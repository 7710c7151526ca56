package spool

import (
	"errors"
	"fmt"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
)

// settleTime is how long a segment with waiting records must be idle before they are
// moved. While a backlog drains, it will soon be free without that.
const settleTime = time.Second

// tidy writes what has been marked as done, and frees segments before an append has to.
func (s *Spool) tidy() {
	_ = s.write(nil) // it is tried again, and an append reports the cause
	for range 4 {
		s.mu.Lock()
		oldest, sealed := *s.segments[0], len(s.segments) > 1
		size, needed := s.usage()
		s.mu.Unlock()
		idle := time.Since(oldest.used)
		expired := idle >= s.options.Keep || size > int64(s.options.Size)-s.options.segmentSize()
		worthwhile := oldest.sparse() || needed <= size/2
		if !sealed || !expired || !worthwhile || oldest.waiting > 0 && idle < settleTime || s.retire() != nil {
			return
		}
	}
}

// sparse reports whether at least half of the segment can be freed.
func (g *segment) sparse() bool { return g.waiting+g.marks < (g.size-int64(len(header))+1)/2 }

// makeRoom frees segments until so many bytes more are within the spool's size.
func (s *Spool) makeRoom(bytes int64) error {
	for tries := len(s.segments); ; tries-- {
		s.mu.Lock()
		size, _ := s.usage()
		s.mu.Unlock()
		if size+bytes <= int64(s.options.Size) {
			return nil
		}
		if tries == 0 || !s.freeOldest(false) {
			return fmt.Errorf("%w at its size of %s; what it holds is kept", ErrFull, s.options.Size)
		}
	}
}

// freeOldest retires the oldest segment for an append that does not fit, if that gains enough or the policy says so.
func (s *Spool) freeOldest(noSpace bool) bool {
	s.mu.Lock()
	oldest := s.segments[0]
	size, needed := s.usage()
	worthwhile := oldest.sparse() || needed < size-size/4
	if noSpace {
		worthwhile = oldest.sparse() && oldest.waiting < reserveSize/2
	}
	var dropped int64
	if !worthwhile && s.options.WhenFull == DropOldest && size-oldest.marks > int64(len(header)) {
		dropped, worthwhile = s.abandon(oldest), true
	}
	total := s.status.Dropped
	s.mu.Unlock()
	if dropped > 0 {
		if s.drops++; backoff.Notable(s.drops) {
			s.options.Logger.Error("the spool is full, so its oldest records are dropped", "dropped", total)
		}
	}
	return worthwhile && s.retire() == nil
}

// abandon marks the records that wait in a segment as done, with any before them, and counts them.
func (s *Spool) abandon(g *segment) (dropped int64) {
	for _, t := range s.streams {
		done := t.done
		for n := max(t.done+1, t.first()); n <= t.last; n++ {
			if t.places[n-t.first()].segment == g.id {
				done = n
			}
		}
		dropped += int64(done - t.done)
		s.finish(t, done, time.Now())
	}
	s.status.Dropped += dropped
	return dropped
}

// retire copies what is still needed of the oldest segment to the end, and deletes it.
func (s *Spool) retire() error {
	err := s.evacuate()
	if diskFull(err) {
		s.folder.freeReserve()
		defer s.folder.makeReserve()
		err = s.evacuate()
	}
	if err != nil {
		return err
	}
	s.mu.Lock()
	oldest := s.dropOldest()
	s.mu.Unlock()
	if err = s.folder.deleteSegment(oldest); err != nil {
		s.options.Logger.Error("cannot delete a file of the spool", "error", err)
	}
	return err
}

func (s *Spool) evacuate() error {
	if len(s.segments) == 1 {
		if err := s.roll(); err != nil {
			return err
		}
	}
	oldest := s.segments[0]
	var moved []staged
	for _, f := range s.waitingIn(oldest) {
		var err error
		if f.data, err = oldest.read(f.at); err == nil {
			moved = append(moved, f)
		} else if !errors.Is(err, ErrGone) { // whoever comes to read it finds that out
			return err
		}
	}
	err := s.write(func() (frames []staged) {
		for _, f := range moved {
			if s.streams[f.stream] == f.of && f.last > f.of.done {
				frames = append(frames, f)
			}
		}
		for _, t := range s.streams {
			if t.mark.segment <= oldest.id {
				frames = append(frames, staged{frame: frame{kind: kindMark, stream: t.name, done: t.done, last: t.last, data: t.state}, of: t})
			}
		}
		return frames
	})
	if err == nil {
		s.folder.writeEnd(s.active()) // which may be new, and empty
	}
	return err
}

// waitingIn returns a segment's waiting records, without their data.
func (s *Spool) waitingIn(g *segment) (frames []staged) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g.waiting == 0 {
		return nil
	}
	for _, t := range s.streams {
		for n := max(t.done+1, t.first()); n <= t.last; n++ {
			if at := t.places[n-t.first()]; at.segment == g.id {
				frames = append(frames, staged{frame{kind: kindRecord, stream: t.name, last: n}, t, at})
			}
		}
	}
	return frames
}
