package listen

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/pipit-fn/pipit/runtime/host/workload"
)

// MaxBody is the size of the largest body that a handler behind [Serve] may hold.
const MaxBody = 16 << 20

const (
	drainTimeout = 6 * time.Second
	maxHeaders   = 64 << 10
)

// limits are those that tests shorten.
type limits struct {
	connections int
	bodyMemory  int64
	// header and read are for a request's headers and for all of it, and write is for each part of an answer.
	header, read, write time.Duration
}

// Serve serves handler until ctx ends, then gives the requests under way a few
// seconds to finish. It closes the listener.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	return limits{workload.MaxConnections, 8 * MaxBody, 10 * time.Second, time.Minute, time.Minute}.serve(ctx, listener, handler)
}

func (l limits) serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	var open atomic.Int64
	server := &http.Server{
		Handler: l.bound(handler), MaxHeaderBytes: maxHeaders,
		ReadHeaderTimeout: l.header, ReadTimeout: l.read, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(slog.Default().Handler(), slog.LevelWarn),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				open.Add(1)
			case http.StateClosed, http.StateHijacked:
				open.Add(-1)
			}
		},
	}
	served := make(chan error, 1)
	go func() {
		served <- server.Serve(workload.Gate(listener, l.connections, func() int { return int(open.Load()) }))
	}()
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
	}
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	_ = server.Shutdown(drain) // what outlasts it is cut off below
	if err := <-served; !errors.Is(err, http.ErrServerClosed) {
		return errors.Join(err, server.Close())
	}
	return server.Close()
}
