package secure

import (
	"sync/atomic"
	"time"
)

// rereadAfter is how long what was read from a file is used.
const rereadAfter = 5 * time.Second

// Rotating holds what is read from files that may be replaced while a program runs.
type Rotating[T any] struct {
	read    func() (*T, error)
	opened  time.Time
	due     atomic.Int64 // since opened
	current atomic.Pointer[T]
}

// NewRotating fails if the first read does.
func NewRotating[T any](read func() (*T, error)) (*Rotating[T], error) {
	first, err := read()
	if err != nil {
		return nil, err
	}
	r := &Rotating[T]{read: read, opened: time.Now()}
	r.due.Store(int64(rereadAfter))
	r.current.Store(first)
	return r, nil
}

// Get has one caller read the files again when that is due.
func (r *Rotating[T]) Get() *T {
	if now, due := time.Since(r.opened), r.due.Load(); int64(now) >= due && r.due.CompareAndSwap(due, int64(now+rereadAfter)) {
		r.Reread()
	}
	return r.current.Load()
}

// Reread reads the files now. If that fails, as in the middle of their replacement, the last good value stays.
func (r *Rotating[T]) Reread() {
	if next, err := r.read(); err == nil {
		r.current.Store(next)
	}
}
