package listen

import (
	"cmp"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/runtime/host/workload"
)

// bound keeps the bodies that next reads within a budget, and its writes within a time.
func (l limits) bound(next http.Handler) http.Handler {
	budget := &workload.Budget{Bytes: l.bodyMemory}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ContentLength != 0 {
			body := &countedBody{ReadCloser: r.Body, budget: budget}
			defer body.end()
			if err := body.reach(r.ContentLength); err != nil {
				FailBusy(w, err)
				return
			}
			r = r.WithContext(r.Context()) // a copy, as the server looks at its own body afterwards
			r.Body = body
		}
		next.ServeHTTP(timedWriter{w, l.write}, r)
	})
}

// FailBusy answers a request whose body has no room, as a [workload.BusyError] says.
func FailBusy(w http.ResponseWriter, err error) {
	w.Header().Set("Retry-After", "1")
	Fail(w, http.StatusTooManyRequests, err.Error())
}

// countedBody takes from a budget what is announced or read, up to the most that a handler holds.
type countedBody struct {
	io.ReadCloser
	budget *workload.Budget

	mu          sync.Mutex // a relay may read on after its handler has returned
	read, taken int64
	ended       bool
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.read += int64(n)
	return n, cmp.Or(b.reach(b.read), err)
}

func (b *countedBody) reach(size int64) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if size = min(size, MaxBody); size <= b.taken || b.ended {
		return nil
	}
	err := b.budget.Take(size-b.taken, size)
	if err == nil {
		b.taken = size
	}
	return err
}

func (b *countedBody) end() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ended = true
	b.budget.Return(b.taken)
}

// timedWriter gives up on a caller that stops reading. A deadline for the whole answer would
// also end a long call, or a stream.
type timedWriter struct {
	http.ResponseWriter
	patience time.Duration
}

func (w timedWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(w.patience)) // our server supports it
	return w.ResponseWriter.Write(p)
}

func (w timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
