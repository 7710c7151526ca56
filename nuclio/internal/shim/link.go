//go:build linux && go1.21

package shim

import (
	"errors"
	"net"
	"sync"
	"syscall"
	"time"

	. "github.com/pipit-fn/pipit/runtime/host/frames" //nolint:revive,staticcheck // pipit build makes the two one package
)

// The ways in which a call can end without an answer.
var (
	errNotSent = errors.New("the function did not get the call")
	errBroken  = errors.New("the function may have run, but ended without an answer")
	errTimeout = errors.New("the function did not answer in time")
)

// link makes calls to one child.
type link struct {
	stream *Stream
	broken chan struct{}

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]*waiter // nil once the link is broken
}

type waiter struct {
	sent     Sent
	deadline time.Time
	answer   Frame
	done     chan error
}

func newLink(conn net.Conn) *link {
	l := &link{stream: NewStream(conn), broken: make(chan struct{}), waiting: map[uint64]*waiter{}}
	go l.receive(conn)
	go l.expire()
	return l
}

// exchange makes one call. The frame's ID is the link's to choose. If the call times
// out, overdue must see to it that the child either reads on or ends.
func (l *link) exchange(call Frame, timeout time.Duration, overdue func()) (Frame, error) {
	w := &waiter{deadline: time.Now().Add(timeout), done: make(chan error, 1)}
	err := errNotSent
	l.mu.Lock()
	if l.lastID++; l.waiting != nil {
		call.ID = l.lastID
		if w.sent, err = l.stream.Send(call); err == nil {
			l.waiting[call.ID] = w
		}
	}
	l.mu.Unlock()
	if err == nil {
		err = <-w.done
	}
	if errors.Is(err, errTimeout) {
		overdue()
	}
	w.sent.Wait()
	return w.answer, err
}

func (l *link) receive(conn net.Conn) {
	answer, err := l.stream.Receive()
	for ; err == nil && answer.ID != 0; answer, err = l.stream.Receive() {
		l.mu.Lock()
		w := l.waiting[answer.ID]
		delete(l.waiting, answer.ID)
		l.mu.Unlock()
		switch {
		case w == nil: // it has timed out
		case len(answer.Fields) == 0:
			w.done <- errNotSent
		default:
			w.answer = answer
			w.done <- nil
		}
	}
	l.mu.Lock()
	waiting := l.waiting
	l.waiting = nil
	l.mu.Unlock()
	_ = conn.Close() // first, so that no write is waited for
	reached := l.stream.Close()
	if err == nil { // the child has stopped cleanly, and answered all that it took
		reached = 0
	} else if errors.Is(err, syscall.ECONNRESET) { // a Unix socket is reset only if it is closed with bytes unread
		reached--
	}
	close(l.broken)
	for _, w := range waiting {
		if w.sent.End > reached {
			w.done <- errNotSent
		} else {
			w.done <- errBroken
		}
	}
}

// expire ends overdue calls. One sweep costs less than a timer for each.
func (l *link) expire() {
	ticks := time.NewTicker(100 * time.Millisecond)
	defer ticks.Stop()
	for {
		select {
		case <-l.broken:
			return
		case now := <-ticks.C:
			l.mu.Lock()
			for id, w := range l.waiting {
				if now.After(w.deadline) {
					delete(l.waiting, id)
					w.done <- errTimeout
				}
			}
			l.mu.Unlock()
		}
	}
}
