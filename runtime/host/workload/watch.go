package workload

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"slices"
	"sync"
	"time"
)

const (
	tick = 100 * time.Millisecond
	// grace is the time that a handler has, after its deadline, to answer for itself.
	grace = 200 * time.Millisecond
)

// watcher is a listener that looks after slow calls. It cancels those whose caller
// has hung up, and answers 504 for those that ignore their deadline. One sweep for
// all connections costs a quick call neither a goroutine nor a timer.
type watcher struct {
	net.Listener
	timeout time.Duration
	stop    context.CancelFunc

	mu    sync.Mutex
	conns map[*conn]bool
}

// conn is a connection, and the call that is under way on it.
type conn struct {
	net.Conn
	watcher *watcher
	ctx     context.Context
	cancel  context.CancelFunc
	// readBy and writeBy are the deadlines that the server last set.
	readBy, writeBy time.Time

	mu   sync.Mutex
	busy bool
	seen time.Time // when a sweep first found this call
}

func watch(listener net.Listener, timeout time.Duration) *watcher {
	ctx, stop := context.WithCancel(context.Background())
	w := &watcher{Listener: listener, timeout: timeout, stop: stop, conns: map[*conn]bool{}}
	go func() {
		for ticks := time.Tick(tick); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				w.sweep()
			}
		}
	}()
	return w
}

func (w *watcher) Accept() (net.Conn, error) {
	accepted, err := w.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, watcher: w}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	w.mu.Lock()
	defer w.mu.Unlock()
	w.conns[c] = true
	return c, nil
}

func (w *watcher) sweep() {
	w.mu.Lock()
	conns := slices.Collect(maps.Keys(w.conns))
	w.mu.Unlock()
	now := time.Now()
	for _, c := range conns {
		c.inspect(now)
	}
}

func (c *conn) begin() { c.mark(true) }
func (c *conn) end()   { c.mark(false) }

func (c *conn) mark(busy bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.busy, c.seen = busy, time.Time{}
}

func (c *conn) inspect(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch timeout := c.watcher.timeout; {
	case !c.busy:
	case c.seen.IsZero():
		c.seen = now
	case now.Sub(c.seen) > timeout+grace:
		slog.Warn("a handler has run past its deadline; it should return when its context ends", "timeout", timeout.String())
		body := fmt.Sprintf(`{"error":"the handler did not return within %s"}`, timeout)
		_ = c.Conn.SetWriteDeadline(now.Add(tick))
		fmt.Fprintf(c.Conn, "HTTP/1.1 504 Gateway Timeout\r\nConnection: close\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
		_ = c.Close()
	case hungUp(c.Conn):
		c.cancel()
	}
}

// The server moves its deadlines three times a request, each time a timer. A move
// of under slack is not worth that.
const slack = 50 * time.Millisecond

func (c *conn) SetReadDeadline(t time.Time) error {
	if !moved(&c.readBy, t) {
		return nil
	}
	return c.Conn.SetReadDeadline(t)
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	if !moved(&c.writeBy, t) {
		return nil
	}
	return c.Conn.SetWriteDeadline(t)
}

func moved(last *time.Time, next time.Time) bool {
	if by := next.Sub(*last); by >= 0 && by < slack {
		return false
	}
	*last = next
	return true
}

func (c *conn) Close() error {
	c.cancel()
	c.watcher.mu.Lock()
	defer c.watcher.mu.Unlock()
	delete(c.watcher.conns, c)
	return c.Conn.Close()
}
