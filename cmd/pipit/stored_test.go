package main

import (
	"context"
	"net/http"
	"testing"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/telemetry"
	"github.com/pipit-fn/pipit/internal/testkit"
)

// slowSpool opens when it is told to.
type slowSpool struct {
	open   chan struct{}
	isOpen bool
	ready  telemetry.Readiness
}

func (s *slowSpool) Open() error  { <-s.open; s.isOpen = true; return nil }
func (s *slowSpool) Close() error { return nil }

func (s *slowSpool) Run(ctx context.Context) error {
	s.ready.Until(ctx)
	<-ctx.Done()
	return nil
}

func (s *slowSpool) Handler() http.Handler {
	mux := listen.Routes("", func() int { return 0 })
	telemetry.AddRoutes(mux, nil, s.ready.Check)
	mux.HandleFunc("POST /notify", func(w http.ResponseWriter, _ *http.Request) { listen.Answer(w, http.StatusOK, s.isOpen) })
	return mux
}

func TestWhileASpoolOpensProbesAreAnsweredAndNotificationsWait(t *testing.T) {
	t.Parallel()
	s, listener := &slowSpool{open: make(chan struct{})}, testkit.Listen(t)
	stop := testkit.Run(t, func(ctx context.Context) error { return serveStored(ctx, listener, s) })
	url, notified := listen.URL(listener), make(chan string, 1)
	go func() { got, _ := testkit.Post(url+"/notify", ""); notified <- got }()
	awaitGet(t, url+"/healthz", "200 ")
	awaitGet(t, url+"/readyz", "reading its spool")
	close(s.open)
	if got := <-notified; got != "200 true\n" {
		t.Errorf("the notification got %q", got)
	}
	awaitGet(t, url+"/readyz", "200 ")
	if err := stop(); err != nil {
		t.Error(err)
	}
	testkit.WantError(t, s.ready.Check(), "stopping")
}
