package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/pipit-fn/pipit/gateway/command"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/telemetry"
	"github.com/pipit-fn/pipit/runtime/host/workload"
)

const maxSubscriptionBytes = 1 << 20

// Handler serves /healthz, /readyz, /metrics, /status, /subscriptions, the bridge's /entities and /windows, and the broker's /commands/notify.
func (g *Gateway) Handler() http.Handler {
	mux := listen.Routes(g.config.Token, g.Status)
	telemetry.AddRoutes(mux, telemetry.NewRegistry(g.config.Tracer, g.measure), g.ready.Check)
	for pattern, handler := range map[string]http.HandlerFunc{
		"GET /entities": g.serveEpochs, "GET /windows": g.serveWindows,
		"GET /subscriptions": g.listSubscriptions, "POST /subscriptions": g.addSubscription,
		"GET /subscriptions/{name}": g.showSubscription, "DELETE /subscriptions/{name}": g.removeSubscription,
	} {
		mux.Handle(pattern, handler)
	}
	if g.commands != nil {
		mux.Open("POST "+command.NotifyPath, g.commands.Handler())
	}
	return mux
}

func (g *Gateway) listSubscriptions(w http.ResponseWriter, _ *http.Request) {
	listen.Answer(w, http.StatusOK, append([]subscription{}, g.subscriptions()...))
}

func (g *Gateway) showSubscription(w http.ResponseWriter, r *http.Request) {
	all := g.subscriptions()
	if i := slices.IndexFunc(all, func(s subscription) bool { return s.Name == r.PathValue("name") }); i >= 0 {
		listen.Answer(w, http.StatusOK, all[i])
	} else {
		refuse(w, errNoSubscription)
	}
}

func (g *Gateway) addSubscription(w http.ResponseWriter, r *http.Request) {
	var s subscription
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxSubscriptionBytes))
	if err == nil {
		err = json.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &s)
	}
	if err == nil {
		err = g.subscribe(s)
	}
	if err != nil {
		refuse(w, err)
		return
	}
	w.Header().Set("Location", "/subscriptions/"+s.Name)
	listen.Answer(w, http.StatusCreated, s)
}

func (g *Gateway) removeSubscription(w http.ResponseWriter, r *http.Request) {
	if err := g.unsubscribe(r.PathValue("name")); err != nil {
		refuse(w, err)
		return
	}
	w.WriteHeader(http.StatusNoContent)
}

func refuse(w http.ResponseWriter, err error) {
	status, cause := http.StatusBadRequest, err.Error()
	_, tooLarge := errors.AsType[*http.MaxBytesError](err)
	_, malformed := errors.AsType[*json.SyntaxError](err)
	_, busy := errors.AsType[workload.BusyError](err)
	switch {
	case busy:
		listen.FailBusy(w, err)
		return
	case tooLarge:
		status, cause = http.StatusRequestEntityTooLarge, "the subscription is over 1 MiB"
	case malformed:
		cause = "the subscription is not JSON: " + cause
	case errors.Is(err, errNoSubscription):
		status = http.StatusNotFound
	case errors.Is(err, errNameTaken):
		status = http.StatusConflict
	case errors.Is(err, errUnavailable):
		status = http.StatusServiceUnavailable
	}
	listen.Fail(w, status, cause)
}
