package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// maxInline is the largest request that Start writes itself. An idle socket's buffer takes that without blocking.
	maxInline = 16 << 10
	// maxLambdaBody is Lambda's limit on an event. Lambda itself refuses a body that passes it only once encoded.
	maxLambdaBody = 6 << 20
)

var errLate = fmt.Errorf("no answer in time: %w", os.ErrDeadlineExceeded)

var exchanges = sync.Pool{New: func() any { return new(Exchange) }}

// Exchange is one call to one provider. Its methods may be called from any
// goroutine, but one at a time, and none after Finish.
type Exchange struct {
	client    *Client
	endpoint  *endpoint
	request   *Request
	ctx       context.Context
	deadline  time.Time
	connectBy time.Time
	key       []byte
	head      []byte

	// These two are nil unless a goroutine sends the request. It owns each group
	// of fields below until it closes the channel above them.
	connected chan struct{}
	conn      *conn // nil if the exchange ended as unsent says
	unsent    Result
	unwatch   func() bool // nil if ctx cannot end

	written  chan struct{}
	sent     int
	writeErr error
}

// Start sends a call, and leaves to a goroutine whatever could take long. The
// exchange ends by the deadline, or with ctx. It must be finished.
func (c *Client) Start(ctx context.Context, r *Request, deadline time.Time) *Exchange {
	return c.start(ctx, r, deadline, deadline)
}

// StartMovable is [Client.Start] for a call that can go elsewhere. Connecting may take only a third of its time.
func (c *Client) StartMovable(ctx context.Context, r *Request, deadline time.Time) *Exchange {
	return c.start(ctx, r, deadline, deadline.Add(-time.Until(deadline)*2/3))
}

func (c *Client) start(ctx context.Context, r *Request, deadline, connectBy time.Time) *Exchange {
	x := exchanges.Get().(*Exchange)
	x.connectBy = connectBy
	x.client, x.endpoint, x.request, x.ctx, x.deadline = c, c.endpoints.of(r.function), r, ctx, deadline
	switch {
	case x.endpoint == nil || r.function == "":
		x.unsent = unfit(fmt.Errorf("the function %q has no URL here", r.function))
	case c.config.Kind == Lambda && len(r.Body) > maxLambdaBody:
		x.unsent = unfit(fmt.Errorf("the body is over Lambda's limit of %d MiB", maxLambdaBody>>20))
	case !x.sendInline():
		x.connected, x.written = make(chan struct{}), make(chan struct{})
		go x.send()
	}
	return x
}

// sendInline deals with a small request for which there is an idle connection.
// It returns false if the request is still to be sent.
func (x *Exchange) sendInline() bool {
	if r := x.request; len(r.path)+len(r.query)+len(r.headers)+len(r.Body) > maxInline {
		return false
	}
	if !x.prepare() {
		return true
	}
	c := x.client.pool.take(x.key)
	if c == nil {
		return false
	}
	x.use(c)
	if x.write(); x.sent == 0 { // nothing has left, so another connection can be tried
		x.release(false)
		return false
	}
	return true
}

func (x *Exchange) send() {
	defer close(x.written)
	ready := x.prepare() && x.connect()
	close(x.connected) // from here an early answer can be read while the body is written
	if ready {
		x.write()
	}
}

// prepare builds the head, unless that has been done, and reports whether the request should be sent.
func (x *Exchange) prepare() bool {
	if err := x.ended(); err != nil {
		x.unsent = unanswered(err, true)
		return false
	}
	if len(x.head) > 0 {
		return true
	}
	var err error
	if x.head, err = x.client.appendHead(x.head, x.endpoint, x.request); err != nil {
		x.unsent = unfit(err)
		return false
	}
	x.key = x.endpoint.appendKey(x.key, x.request.function)
	return true
}

// ended returns why the call is no longer wanted, or nil.
func (x *Exchange) ended() error {
	err := x.ctx.Err()
	if errors.Is(err, context.DeadlineExceeded) || err == nil && time.Until(x.deadline) <= 0 {
		return errLate
	}
	return err
}

func (x *Exchange) connect() bool {
	c := x.client.pool.take(x.key)
	if c == nil {
		var everywhere bool
		var err error
		if c, everywhere, err = x.client.dial(x.ctx, x.endpoint, x.request.function, x.connectBy); err != nil {
			if ended := x.ended(); ended != nil { // a caller's haste says nothing of the provider
				err, everywhere = ended, false
			}
			x.unsent = unanswered(err, true)
			x.unsent.Unreachable = everywhere
			return false
		}
	}
	x.use(c)
	return true
}

func (x *Exchange) use(c *conn) {
	x.conn = c
	c.begin(x.deadline)
	if x.ctx.Done() != nil {
		x.unwatch = context.AfterFunc(x.ctx, c.close)
	}
}

func (x *Exchange) write() {
	message, body := endHead(x.head, time.Until(x.deadline)), x.request.Body
	if len(body) <= maxInline {
		message, body = append(message, body...), nil
	}
	x.head = message[:len(x.head)] // keeps the buffer if it has grown
	if x.sent, x.writeErr = x.conn.stream.Write(message); x.writeErr == nil && len(body) > 0 {
		_, x.writeErr = x.conn.stream.Write(body)
	}
}

// release gives up the connection, to the pool if it is clean and ctx has not closed it.
func (x *Exchange) release(clean bool) {
	if (x.unwatch == nil || x.unwatch()) && clean {
		x.client.pool.put(x.conn)
	} else {
		x.conn.close()
	}
	x.conn, x.unwatch = nil, nil
}

// Wait returns true once the answer has begun to arrive or the exchange has
// failed. If until comes first it returns false, and the exchange goes on.
func (x *Exchange) Wait(until time.Time) bool {
	if x.connected != nil && !closedBy(x.connected, until) {
		return false
	}
	c := x.conn
	if c == nil || c.broken() {
		return true
	}
	if !until.Before(x.deadline) {
		c.await(x.deadline)
		return true
	}
	if until.IsZero() { // which a socket takes for no deadline
		until = time.Now()
	}
	// A read whose deadline has passed does not even look. What is pending may be only TLS's own.
	return c.await(until) || c.pending() && c.await(time.Now().Add(glance)) || x.ended() != nil
}

// Whole reports, once Wait has returned true, whether Finish will not have to wait. If in doubt, it says no.
func (x *Exchange) Whole() bool {
	c := x.conn
	if c == nil || c.broken() {
		return true
	}
	buffered, _ := c.reader.Peek(c.reader.Buffered())
	return whole(buffered)
}

func closedBy(done <-chan struct{}, until time.Time) bool {
	timer := time.NewTimer(time.Until(until))
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	}
	select { // if both have happened, done counts
	case <-done:
		return true
	default:
		return false
	}
}

// Finish waits for the end of the exchange, and replaces all of resp with the
// answer, or empties it if there is none. After it, nothing reads the request.
func (x *Exchange) Finish(resp *fasthttp.Response) Result {
	result := x.finish(resp)
	if result.Err != nil {
		resp.Reset()
	}
	resp.Header.SetNoDefaultContentType(true)
	*x = Exchange{key: x.key[:0], head: x.head[:0]}
	exchanges.Put(x)
	return result
}

func (x *Exchange) finish(resp *fasthttp.Response) Result {
	if x.connected != nil {
		<-x.connected
	}
	c := x.conn
	if c == nil {
		if x.written != nil {
			<-x.written
		}
		return x.unsent
	}
	c.readBy = x.deadline
	reusable, err := c.readResponse(resp, x.request)
	if x.written != nil {
		_ = c.socket.SetWriteDeadline(time.Unix(1, 0)) // the rest of the body is no longer wanted
		<-x.written
	}
	refused := err != nil && refusedCertificate(c.readErr)
	x.release(reusable && x.writeErr == nil)
	if err == nil {
		result := x.client.judge(resp)
		x.head = strip(&resp.Header, x.head)
		return result
	}
	if ended := x.ended(); ended != nil {
		err = ended
	}
	result := unanswered(err, x.sent == 0 || refused)
	result.Unreachable = refused && x.endpoint.shared && !x.endpoint.serverName.varies()
	return result
}
