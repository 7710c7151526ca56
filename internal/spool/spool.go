// Package spool keeps queues on disk, for the gateway and the bridge.
//
// A spool is one append-only log that holds many streams of numbered records.
// Appends that come during an fsync share the next, so none waits on a timer.
// Space is freed from the oldest file, and what still waits there is first copied
// to the end, so a stream that is stuck does not pin the space of the others.
//
// It is not bbolt, which syncs twice for a commit, maps a backlog into memory,
// and cannot open a file that is cut short.
package spool

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
)

var (
	// ErrFull means that the spool has reached its size, or the disk is full.
	ErrFull = errors.New("the spool is full")
	// ErrTooLarge means that an append would never fit.
	ErrTooLarge = errors.New("too large for the spool")
	// ErrGone means that a record was dropped, has expired, is damaged or was never written.
	ErrGone = errors.New("the spool does not hold the record")

	errClosed = errors.New("the spool is closed")
)

// Options configure a spool.
type Options struct {
	Limits
	// Keep is how long records that are done stay readable, if their space is not needed.
	Keep   time.Duration
	Logger *slog.Logger
}

// Spool is safe for concurrent use.
type Spool struct {
	options  Options
	folder   *files
	requests chan *request
	closing  chan struct{}
	closed   chan struct{}
	close    func() error

	// Only the writer's goroutine uses these.
	buffer          []byte
	failures, drops int

	mu sync.Mutex // never held across I/O
	index
	status Status
}

// Status is a spool's state, and its counts since it was opened.
type Status struct {
	// Bytes is its size on disk, and Waiting the number of records that are not done.
	Bytes   int64 `json:"bytes"`
	Waiting int64 `json:"waiting"`
	// WaitingBytes is the part of Bytes that cannot be freed yet, and Limit the configured size.
	WaitingBytes int64 `json:"waitingBytes"`
	Limit        int64 `json:"limit"`
	// Refused counts the appends that failed, and Dropped the waiting records that gave way to newer ones.
	Refused int64 `json:"refused"`
	Dropped int64 `json:"dropped"`
	// Damage says what was wrong with the files when they were opened. Records may be missing.
	Damage string `json:"damage,omitempty"`
	// Error is why the last append failed, until one succeeds.
	Error string `json:"error,omitempty"`
}

// Open opens or creates the spool in dir, which no other may have open. It keeps
// all that it can read of damaged files, and reports them in the log and its status.
func Open(dir string, o Options) (*Spool, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	o.Size, o.Logger = cmp.Or(o.Size, DefaultSize), cmp.Or(o.Logger, slog.Default()).With("spool", dir)
	f, err := openFolder(dir)
	if err != nil {
		return nil, err
	}
	s := &Spool{options: o, folder: f, index: newIndex(), requests: make(chan *request), closing: make(chan struct{}), closed: make(chan struct{})}
	if err := s.load(); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the spool in %s: %w", dir, err), s.closeFiles())
	}
	if s.status.Damage != "" {
		o.Logger.Error("the spool is damaged; all that can be read is kept", "damage", s.status.Damage)
	}
	f.makeReserve()
	s.close = sync.OnceValue(func() error {
		close(s.closing)
		<-s.closed
		return errors.Join(s.write(nil), s.closeFiles())
	})
	go s.serve()
	return s, nil
}

// Close stores what has been marked as done, and unlocks the folder.
func (s *Spool) Close() error { return s.close() }

func (s *Spool) closeFiles() error {
	var errs []error
	for _, g := range s.segments {
		errs = append(errs, g.file.Close())
	}
	return errors.Join(append(errs, s.folder.close())...)
}

// Entry is what an append adds to one stream, which it creates if need be.
type Entry struct {
	Stream string
	// Records take the stream's next numbers.
	Records [][]byte
	// State replaces the stream's, unless it is nil.
	State []byte
}

// Append stores all of the entries or none. When it returns nil they are on disk.
func (s *Spool) Append(entries ...Entry) error {
	r := &request{entries: slices.Clone(entries), done: make(chan error, 1)}
	for i, e := range entries {
		packed := make([][]byte, len(e.Records))
		for j, record := range e.Records {
			packed[j] = s2.EncodeSnappy(nil, record)
			r.size += frameSize(e.Stream, packed[j])
		}
		r.entries[i].Records, r.entries[i].State = packed, slices.Clone(e.State)
		r.size += frameSize(e.Stream, e.State)
	}
	if limit := s.options.MaxAppend(); r.size > int64(limit) {
		return fmt.Errorf("%d bytes are %w, which takes %s at once", r.size, ErrTooLarge, limit)
	}
	select {
	case s.requests <- r:
		return <-r.done
	case <-s.closing:
		return errClosed
	}
}

// Read returns a stream's record by its number, from 1.
func (s *Spool) Read(name string, n uint64) ([]byte, error) {
	for tried := (place{}); ; {
		s.mu.Lock()
		at, g := s.locate(s.streams[name], n)
		s.mu.Unlock()
		if g == nil {
			return nil, ErrGone
		}
		packed, err := g.read(at)
		switch {
		case err == nil:
			return s2.Decode(nil, packed)
		case at == tried:
			return nil, err
		}
		tried = at // it may have been moved meanwhile
	}
}

// Done marks a stream's records up to n as dealt with. That is stored within
// a tenth of a second, so after a kill the last of them wait again.
func (s *Spool) Done(name string, n uint64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.streams[name]; t != nil {
		s.finish(t, n, time.Now())
		if s.options.Keep == 0 {
			t.forget(t.done)
		}
	}
}

// Remove forgets a stream, with its records and state. That is stored as [Spool.Done] is.
func (s *Spool) Remove(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.streams[name]; t != nil {
		s.remove(t, time.Now())
		s.removed = append(s.removed, name)
	}
}

// Stream is how far a stream has come.
type Stream struct {
	Name string
	// First is the oldest record that may be held, or Last+1. Those after Done are waiting.
	First, Done, Last uint64
	// State must not be changed.
	State []byte
}

// Stream describes a stream. One that does not exist is empty.
func (s *Spool) Stream(name string) Stream {
	s.mu.Lock()
	defer s.mu.Unlock()
	return cmp.Or(s.streams[name], &stream{name: name}).describe()
}

// Streams describes every stream, in order of name.
func (s *Spool) Streams() []Stream {
	s.mu.Lock()
	all := make([]Stream, 0, len(s.streams))
	for _, t := range s.streams {
		all = append(all, t.describe())
	}
	s.mu.Unlock()
	slices.SortFunc(all, func(a, b Stream) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// Status reports on the spool.
func (s *Spool) Status() Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	status := s.status
	status.Bytes, status.WaitingBytes = s.usage()
	status.Limit = int64(s.options.Size)
	for _, t := range s.streams {
		status.Waiting += int64(t.last - t.done)
	}
	return status
}
