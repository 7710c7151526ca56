package workload

import (
	"fmt"
	"sync/atomic"
)

// largeBody is the size past which a body may not use the last eighth of a budget, so that
// a burst of images leaves room for machines' events.
const largeBody = 1 << 20

// Budget bounds the bytes of the requests' bodies that a server holds at once.
type Budget struct {
	Bytes int64
	held  atomic.Int64
}

// Take counts more bytes of a body that then has size in all, unless there is no room for them.
// A body that is alone always has room.
func (b *Budget) Take(more, size int64) error {
	limit := b.Bytes
	if size > largeBody {
		limit -= limit / 8
	}
	for {
		held := b.held.Load()
		if held+more > max(limit, size) {
			return BusyError{b.Bytes}
		} else if b.held.CompareAndSwap(held, held+more) {
			return nil
		}
	}
}

// Return gives back what was taken.
func (b *Budget) Return(bytes int64) { b.held.Add(-bytes) }

// BusyError is a [Budget]'s refusal.
type BusyError struct{ bytes int64 }

func (e BusyError) Error() string {
	return fmt.Sprintf("the bodies under way leave no room for this one within %s; try again", inWords(e.bytes))
}

func inWords(bytes int64) string {
	if bytes%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", bytes>>20)
	}
	return fmt.Sprintf("%d bytes", bytes)
}
