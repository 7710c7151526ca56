package main

import (
	"context"
	"errors"
	"net"
	"net/http"

	"github.com/pipit-fn/pipit/internal/listen"
)

// stored is a service with a spool.
type stored interface {
	Open() error
	Handler() http.Handler
	Run(context.Context) error
	Close() error
}

// serveStored answers probes while the spool is being read, so that a large one does not get
// the service killed. Other requests wait for that, as a broker never repeats a notification.
func serveStored(ctx context.Context, listener net.Listener, s stored) error {
	handler, opened := s.Handler(), make(chan struct{})
	var openErr error
	err := runBeside(ctx, func(ctx context.Context) error {
		openErr = s.Open()
		if close(opened); openErr != nil {
			return openErr
		}
		return s.Run(ctx)
	}, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/healthz" && r.URL.Path != "/readyz" {
			if <-opened; openErr != nil {
				listen.Fail(w, http.StatusServiceUnavailable, "the service cannot start; its log says why")
				return
			}
		}
		handler.ServeHTTP(w, r)
	}))
	if openErr != nil {
		return err
	}
	return errors.Join(err, s.Close())
}
