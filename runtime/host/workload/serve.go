package workload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"time"

	"github.com/valyala/fasthttp"
)

// MaxBody is the size of the largest request's body.
const MaxBody = 64 << 20

const (
	maxHeaders  = 16 << 10
	ioTimeout   = 2 * time.Minute
	idleTimeout = 2 * time.Minute
)

// Serve serves handler until ctx ends, then gives the requests under way up to drain to finish.
// It closes the listener.
func Serve(ctx context.Context, listener net.Listener, handler fasthttp.RequestHandler, drain time.Duration) error {
	return serve(ctx, listener, handler, timeouts{read: ioTimeout, write: ioTimeout, drain: drain})
}

type timeouts struct{ read, write, drain time.Duration }

func serve(ctx context.Context, listener net.Listener, handler fasthttp.RequestHandler, limit timeouts) error {
	server := &fasthttp.Server{
		Handler:                      handler,
		ErrorHandler:                 refuse,
		Logger:                       debugLogger{},
		MaxRequestBodySize:           MaxBody,
		ReadBufferSize:               maxHeaders,
		ReadTimeout:                  limit.read,
		WriteTimeout:                 limit.write,
		IdleTimeout:                  idleTimeout,
		CloseOnShutdown:              true,
		DisablePreParseMultipartForm: true,
		NoDefaultContentType:         true,
		NoDefaultServerHeader:        true,
		SecureErrorLogMessage:        true,
	}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	select {
	case err := <-served:
		return errors.Join(err, listener.Close())
	case <-ctx.Done():
	}
	// Shutdown knows only of a listener that Serve has already taken up.
	_ = listener.Close()
	acceptErr := <-served // nil for a closed listener
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit.drain)
	defer cancel()
	if err := server.ShutdownWithContext(drain); errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("requests were still under way after %s", limit.drain)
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
func refuse(rc *fasthttp.RequestCtx, err error) {
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		Fail(rc, fasthttp.StatusRequestHeaderFieldsTooLarge, fmt.Sprintf("the headers are over %d KiB", maxHeaders>>10))
	} else if errors.Is(err, fasthttp.ErrBodyTooLarge) {
		Fail(rc, fasthttp.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over %d MiB", MaxBody>>20))
	} else if late, ok := errors.AsType[net.Error](err); ok && late.Timeout() || errors.Is(err, fasthttp.ErrTimeout) {
		Fail(rc, fasthttp.StatusRequestTimeout, "the request did not arrive in time")
	} else {
		Fail(rc, fasthttp.StatusBadRequest, "the request cannot be read: "+err.Error())
	}
}

// debugLogger takes fasthttp's reports of broken connections.
type debugLogger struct{}

func (debugLogger) Printf(format string, args ...any) { slog.Debug(fmt.Sprintf(format, args...)) }
