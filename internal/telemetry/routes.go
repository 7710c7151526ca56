package telemetry

import (
	"context"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/pipit-fn/pipit/internal/listen"
)

// AddRoutes serves /metrics to callers with the token, and /readyz to all: ready's error must reveal nothing of the site.
func AddRoutes(mux *listen.Mux, metrics prometheus.Gatherer, ready func() error) {
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{MaxRequestsInFlight: 8}))
	mux.Open("GET /readyz", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			listen.Fail(w, http.StatusServiceUnavailable, err.Error())
		} else {
			listen.Answer(w, http.StatusOK, "OK")
		}
	}))
}

// Readiness is that of a service that stores and forwards. It depends on no other part and on no
// room in a spool: a service that is taken out of a load balancer loses what it was there to keep.
type Readiness struct {
	running atomic.Pointer[context.Context]
}

// Until makes the service ready until ctx ends.
func (r *Readiness) Until(ctx context.Context) { r.running.Store(&ctx) }

// Check returns why the service is not ready, or nil.
func (r *Readiness) Check() error {
	switch ctx := r.running.Load(); {
	case ctx == nil:
		return errors.New("the service is reading its spool")
	case (*ctx).Err() != nil:
		return errors.New("the service is stopping")
	}
	return nil
}
