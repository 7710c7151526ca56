package workload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/valyala/fasthttp"
)

// MaxBody is the size of the largest request's body by default, and of the largest answer that a proxy takes.
const MaxBody = 64 << 20

const (
	maxHeaders  = 16 << 10
	ioTimeout   = 2 * time.Minute
	idleTimeout = 2 * time.Minute
)

// Limits bound what callers can make a server hold. Zero stands for the default.
type Limits struct {
	// MaxBody is the size of a request's body, and BodyMemory that of all bodies at once: by default four times as much.
	MaxBody, BodyMemory int64
	Connections         int
}

// Server serves a handler within limits.
type Server struct {
	Handler fasthttp.RequestHandler
	// Admit, if set, is asked before a body of over a few KiB is read. It answers a request that it refuses.
	Admit func(*fasthttp.RequestCtx) bool
	Limits
	// Drain is the time that the requests under way have at the end.
	Drain time.Duration

	read, write time.Duration
}

// Serve is [Server.Serve] with the default limits.
func Serve(ctx context.Context, listener net.Listener, handler fasthttp.RequestHandler, drain time.Duration) error {
	return Server{Handler: handler, Drain: drain}.Serve(ctx, listener)
}

// Serve serves until ctx ends, then lets the requests under way finish. It closes the listener.
func (s Server) Serve(ctx context.Context, listener net.Listener) error {
	s.MaxBody = cmp.Or(s.MaxBody, MaxBody)
	in := &intake{Server: s, budget: Budget{Bytes: cmp.Or(s.BodyMemory, 4*s.MaxBody)}}
	fasthttp.SetBodySizePoolLimit(largeBody, largeBody) // or each idle connection would keep its largest answer
	server := &fasthttp.Server{
		Handler:                      in.handle,
		ErrorHandler:                 s.refuse,
		Logger:                       debugLogger{},
		StreamRequestBody:            true,
		ReadBufferSize:               maxHeaders,
		ReadTimeout:                  cmp.Or(s.read, ioTimeout),
		WriteTimeout:                 cmp.Or(s.write, ioTimeout),
		IdleTimeout:                  idleTimeout,
		CloseOnShutdown:              true,
		DisablePreParseMultipartForm: true,
		NoDefaultContentType:         true,
		NoDefaultServerHeader:        true,
		SecureErrorLogMessage:        true,
	}
	served := make(chan error, 1)
	open := func() int { return int(server.GetOpenConnectionsCount()) }
	go func() { served <- server.Serve(Gate(listener, cmp.Or(s.Connections, MaxConnections), open)) }()
	select {
	case err := <-served:
		return errors.Join(err, listener.Close())
	case <-ctx.Done():
	}
	// Shutdown knows only of a listener that Serve has already taken up.
	_ = listener.Close()
	acceptErr := <-served // nil for a closed listener
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.Drain)
	defer cancel()
	if err := server.ShutdownWithContext(drain); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("requests were still under way after %s", s.Drain)
	}
	return acceptErr
}

// Fail answers with a status and {"error": cause}, as a function does.
func Fail(rc *fasthttp.RequestCtx, status int, cause string) {
	body, _ := json.Marshal(map[string]string{"error": cause}) // strings always encode
	rc.SetStatusCode(status)
	rc.SetContentType("application/json")
	rc.SetBody(body)
}

// refuse answers a request that could not be read.
func (s Server) refuse(rc *fasthttp.RequestCtx, err error) {
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		Fail(rc, fasthttp.StatusRequestHeaderFieldsTooLarge, fmt.Sprintf("the headers are over %d KiB", maxHeaders>>10))
	} else if errors.Is(err, fasthttp.ErrBodyTooLarge) {
		Fail(rc, fasthttp.StatusRequestEntityTooLarge, "the body is over "+inWords(s.MaxBody))
	} else if _, ok := errors.AsType[BusyError](err); ok {
		rc.Response.Header.Set("Retry-After", "1")
		Fail(rc, fasthttp.StatusTooManyRequests, err.Error())
	} else if late, ok := errors.AsType[net.Error](err); ok && late.Timeout() || errors.Is(err, fasthttp.ErrTimeout) {
		Fail(rc, fasthttp.StatusRequestTimeout, "the request did not arrive in time")
	} else {
		Fail(rc, fasthttp.StatusBadRequest, "the request cannot be read: "+err.Error())
	}
}

// debugLogger takes fasthttp's reports of broken connections.
type debugLogger struct{}

func (debugLogger) Printf(format string, args ...any) { slog.Debug(fmt.Sprintf(format, args...)) }
