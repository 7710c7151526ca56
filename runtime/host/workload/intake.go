package workload

import (
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host"
)

const (
	firstChunk = 16 << 10
	// partingTime is how long a refused body is read and dropped.
	partingTime = 10 * time.Second
)

// intake reads requests' bodies within the limits. fasthttp has read only the first few KiB of
// each, as it would allocate all that a caller announces before anyone could say no.
type intake struct {
	Server
	budget Budget
	// buffers are pointers to the slices of earlier bodies.
	buffers sync.Pool
}

func (in *intake) handle(rc *fasthttp.RequestCtx) {
	stream, length := rc.RequestBodyStream(), rc.Request.Header.ContentLength()
	_ = rc.Request.CloseBodyStream() // it only takes the stream off the request
	switch {
	case stream == nil || len(rc.Request.Body()) == length && int64(length) <= in.MaxBody:
	case in.Admit != nil && !in.Admit(rc):
		part(rc)
		return
	default:
		if err := in.read(rc, stream, int64(length)); err != nil {
			in.refuse(rc, err)
			part(rc)
			return
		}
	}
	in.Handler(rc)
}

// loan is a body's memory. fasthttp closes it once the answer, which may share it, is written.
type loan struct {
	in      *intake
	request *fasthttp.Request
	taken   int64
	// own is the request's buffer, whose place the body has.
	own []byte
}

type loanKey struct{}

func (l *loan) Close() error {
	if body := l.request.SwapBody(l.own); body != nil { // a handler that keeps it has swapped it out
		l.in.buffers.Put(&body)
	}
	l.in.budget.Return(l.taken)
	return nil
}

// read gives the request its whole body. The length of a chunked one is negative.
func (in *intake) read(rc *fasthttp.RequestCtx, stream io.Reader, length int64) (err error) {
	if length > in.MaxBody {
		return fasthttp.ErrBodyTooLarge
	}
	l := &loan{in: in, request: &rc.Request}
	var body []byte
	if length < 0 {
		body, err = l.readChunks(stream)
	} else if body, err = l.grow(nil, length); err == nil {
		body = body[:length]
		_, err = io.ReadFull(stream, body)
	}
	if err != nil {
		in.budget.Return(l.taken)
		return err
	}
	l.own = rc.Request.SwapBody(body)
	rc.Request.Header.SetContentLength(len(body))
	rc.SetUserValue(loanKey{}, l)
	return nil
}

func (l *loan) readChunks(stream io.Reader) (body []byte, err error) {
	for limit := l.in.MaxBody; err == nil; {
		if int64(len(body)) == l.taken { // one byte over the limit shows that it is passed
			if body, err = l.grow(body, min(max(2*l.taken, firstChunk), limit+1)); err != nil {
				return nil, err
			}
		}
		var n int
		n, err = stream.Read(body[len(body):l.taken])
		if body = body[:len(body)+n]; int64(len(body)) > limit {
			return nil, fasthttp.ErrBodyTooLarge
		}
	}
	if errors.Is(err, io.EOF) {
		return body, nil
	}
	return nil, err
}

// grow returns body with room for size bytes.
func (l *loan) grow(body []byte, size int64) ([]byte, error) {
	if err := l.in.budget.Take(size-l.taken, size); err != nil {
		return nil, err
	}
	l.taken = size
	if used, ok := l.in.buffers.Get().(*[]byte); ok && int64(cap(*used)) >= size && int64(cap(*used)) <= 2*size {
		return append((*used)[:0], body...), nil
	}
	return append(make([]byte, 0, size), body...), nil
}

// part sends the answer to a request whose body is not wanted, and hangs up.
func part(rc *fasthttp.RequestCtx) {
	rc.Response.Header.Set(host.HeaderNotRun, "true")
	rc.SetConnectionClose()
	answer := rc.Response.String()
	rc.HijackSetNoResponse(true)
	rc.Hijack(func(conn net.Conn) {
		_ = conn.SetDeadline(time.Now().Add(partingTime))
		_, _ = io.WriteString(conn, answer)
		select {
		case partings <- struct{}{}:
			_, _ = io.Copy(io.Discard, conn)
			<-partings
		default:
		}
	})
}
