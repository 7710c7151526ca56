package spool

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
)

const tidyEvery = 100 * time.Millisecond

// request is an append whose records are compressed.
type request struct {
	entries []Entry
	size    int64
	done    chan error
}

// staged is a frame on its way into the log.
type staged struct {
	frame
	of *stream
	at place
}

// serve is the writer: the only goroutine that changes the files.
func (s *Spool) serve() {
	defer close(s.closed)
	ticker := time.NewTicker(tidyEvery)
	defer ticker.Stop()
	for {
		select {
		case r := <-s.requests:
			s.commit(s.gather(r))
		case <-ticker.C:
			s.tidy()
		case <-s.closing:
			return
		}
	}
}

// gather adds the requests that are already waiting, and returns their size.
func (s *Spool) gather(first *request) (group []*request, size int64) {
	for group, size = []*request{first}, first.size; size < s.options.segmentSize(); {
		select {
		case r := <-s.requests:
			group, size = append(group, r), size+r.size
		default:
			return group, size
		}
	}
	return group, size
}

func (s *Spool) commit(group []*request, size int64) {
	err := s.makeRoom(size)
	if err == nil {
		err = s.write(s.stage(group))
	}
	for tries := len(s.segments); diskFull(err) && tries > 0 && s.freeOldest(true); tries-- {
		err = s.write(s.stage(group))
	}
	if diskFull(err) {
		err = fmt.Errorf("%w: its disk has no space left; what it holds is kept: %w", ErrFull, err)
	}
	s.report(err, len(group))
	for _, r := range group {
		r.done <- err
	}
}

// report notes how a commit has ended.
func (s *Spool) report(err error, appends int) {
	s.mu.Lock()
	if s.status.Error = ""; err != nil {
		s.status.Error = err.Error()
		s.status.Refused += int64(appends)
	}
	s.mu.Unlock()
	if err != nil {
		if s.failures++; backoff.Notable(s.failures) {
			s.options.Logger.Error("cannot add to the spool", "failures", s.failures, "error", err)
		}
	}
}

// stage returns a function that numbers the group's records, for [Spool.write].
func (s *Spool) stage(group []*request) func() []staged {
	return func() (frames []staged) {
		last := map[*stream]uint64{}
		for _, r := range group {
			for _, e := range r.entries {
				t := s.streams[e.Stream]
				if t == nil {
					t = &stream{name: e.Stream}
					s.streams[t.name] = t
				}
				n, seen := last[t]
				n = max(n, t.last)
				for _, record := range e.Records {
					n++
					frames = append(frames, staged{frame: frame{kind: kindRecord, stream: t.name, last: n, data: record}, of: t})
				}
				if last[t] = n; e.State != nil || !seen && t.mark == (place{}) {
					frames = append(frames, staged{frame: frame{kind: kindMark, stream: t.name, done: t.done, last: n, data: e.State}, of: t})
				}
			}
		}
		return frames
	}
}

// write commits the changes that are yet to be written, and then the frames of
// stage, if any, which it calls under the same hold of the lock.
func (s *Spool) write(stage func() []staged) error {
	s.mu.Lock()
	var frames []staged
	removed := len(s.removed)
	for _, name := range s.removed {
		frames = append(frames, staged{frame: frame{kind: kindRemoval, stream: name}})
	}
	for t := range s.advanced {
		frames = append(frames, staged{frame: frame{kind: kindDone, stream: t.name, done: t.done}, of: t})
	}
	if stage != nil {
		frames = append(frames, stage()...)
	}
	s.mu.Unlock()
	if len(frames) == 0 {
		return nil
	}
	err, now := s.store(frames), time.Now()

	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.removed = s.removed[removed:]
	}
	for _, f := range frames {
		switch t := f.of; {
		case t == nil || s.streams[t.name] != t: // removed
		case err != nil && t.last == 0 && t.mark == (place{}): // never stored
			delete(s.streams, t.name)
		case err != nil:
		case f.kind != kindDone:
			s.apply(t, f.frame, f.at, now)
		case f.done == t.done:
			delete(s.advanced, t)
		}
	}
	return err
}

// store puts frames at the end of the log, and notes their places.
func (s *Spool) store(frames []staged) error {
	if s.active().size >= s.options.segmentSize() {
		if err := s.roll(); err != nil {
			return err
		}
	}
	g, b := s.active(), s.buffer[:0]
	for i := range frames {
		f, start := &frames[i], len(b)
		f.more = i < len(frames)-1
		b = f.appendTo(b, uint32(g.size)+uint32(start))
		f.at = place{g.id, uint32(g.size) + uint32(start), uint32(len(b) - start)}
	}
	if cap(b) <= 4<<20 {
		s.buffer = b
	}
	_, err := s.folder.writeAt(g.file, b, g.size)
	if err == nil {
		err = g.file.Sync()
	}
	if err != nil { // after a failed sync, what the cache holds says nothing of the disk
		return errors.Join(err, cmp.Or(g.file.Truncate(g.size), g.file.Sync()))
	}
	s.mu.Lock()
	g.size += int64(len(b))
	s.mu.Unlock()
	s.folder.writeEnd(g)
	return nil
}

// roll begins a new segment.
func (s *Spool) roll() error {
	g, err := s.folder.createSegment(s.active().id + 1)
	if err == nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.segments = append(s.segments, g)
	}
	return err
}
