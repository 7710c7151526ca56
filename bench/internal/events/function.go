package events

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/runtime/host"
)

// silence is how long without a call shows that the events still awaited are lost.
const silence = 30 * time.Second

// tally counts the events at both ends.
type tally struct {
	sent, calls atomic.Int64
	fault       atomic.Pointer[error]

	mu    sync.Mutex
	waits []float64
}

// Function takes the bridge's calls. Each must be its entity's next window, byte for byte.
func (p *Plant) Function(rc *fasthttp.RequestCtx) {
	id, key := rc.Request.Header.Peek(host.HeaderEntity), rc.Request.Header.Peek(host.HeaderIdempotencyKey)
	i, err := strconv.Atoi(string(bytes.TrimPrefix(id, []byte(idPrefix))))
	if err != nil || i < 0 || i >= len(p.machines) {
		p.fault.CompareAndSwap(nil, new(fmt.Errorf("a call names the entity %q", id)))
		return
	}
	m, b := &p.machines[i], &p.batches[i/p.PerNotification]
	seq := m.called.Add(1)
	due := b.due[seq%uint64(len(b.due))].Load()
	if due == nil || !bytes.Equal(rc.PostBody(), m.appendTo(make([]byte, 0, 8<<10), seq)) {
		p.fault.CompareAndSwap(nil, new(fmt.Errorf("call %d of %s is not its window of that number; its key is %s", seq, id, key)))
		return
	}
	p.noteWait(*due)
	p.calls.Add(1)
	rc.SetBodyString("{}")
}

// Err is the first call that was repeated, out of order or changed.
func (t *tally) Err() error {
	if err := t.fault.Load(); err != nil {
		return *err
	}
	return nil
}

// awaitCalls waits until no more than so many events are yet to be delivered.
func (t *tally) awaitCalls(ctx context.Context, left int64) error {
	for calls, heard := t.calls.Load(), time.Now(); t.Err() == nil && t.sent.Load()-t.calls.Load() > left; {
		if now := t.calls.Load(); now > calls {
			calls, heard = now, time.Now()
		} else if time.Since(heard) > silence {
			return fmt.Errorf("%d events have not reached the function", t.sent.Load()-calls)
		}
		if !backoff.Sleep(ctx, 2*time.Millisecond) {
			return ctx.Err()
		}
	}
	return t.Err()
}

func (t *tally) noteWait(due time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.waits = append(t.waits, time.Since(due).Seconds()*1e3)
}

func (t *tally) takeWaits() (waits []float64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	waits, t.waits = t.waits, nil
	return waits
}
