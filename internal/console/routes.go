package console

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/pipit-fn/pipit/internal/bridgeclient"
	"github.com/pipit-fn/pipit/internal/listen"
)

const (
	maxRequests = 64
	// maxOrder is the size of a request's body, unless that is an image.
	maxOrder = 16 << 10
	// A question has readTimeout, and a request that changes something has changeTimeout.
	readTimeout, changeTimeout = 10 * time.Second, 10 * time.Minute
	// slowClient is how long a browser may take to send an order, or to take an answer.
	slowClient = 30 * time.Second
)

func (c *Console) routes() http.Handler {
	const api = Path + "api/"
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", http.RedirectHandler(Path, http.StatusFound))
	mux.HandleFunc("GET "+Path, serveFile)
	mux.HandleFunc("POST "+api+"session", func(w http.ResponseWriter, r *http.Request) {
		req := request{r, w, c.site.Load()}
		if ticket, err := signIn(req); err != nil {
			req.fail(err)
		} else {
			listen.Answer(w, http.StatusOK, ticket)
		}
	})
	for pattern, route := range c.api() {
		mux.Handle(pattern.method+" "+api+pattern.path, c.admit(route))
	}
	return mux
}

type pattern struct{ method, path string }

// api has the routes that need the token.
func (c *Console) api() map[pattern]route {
	const get, post = http.MethodGet, http.MethodPost
	routes := map[pattern]route{
		{get, "layout"}:          asJSON(c.layout),
		{get, "machines"}:        asJSON(machines),
		{get, "machine"}:         asJSON(machine),
		{get, "alarms"}:          asJSON(alarms),
		{post, "alarms"}:         asJSON(c.commandAlarm),
		{get, "providers"}:       asJSON(c.providers),
		{get, "runs"}:            asJSON(c.runs),
		{get, "run"}:             asJSON(c.run),
		{get, "picture"}:         c.picture,
		{get, "types"}:           asJSON(entityTypes),
		{get, "entities"}:        asJSON(entities),
		{get, "entity"}:          asJSON(entity),
		{get, "states"}:          asJSON(states),
		{get, "state"}:           asJSON(state),
		{get, "letters"}:         asJSON(letters),
		{get, "letter"}:          asJSON(letter),
		{post, "letters/replay"}: asJSON(changeLetters((*bridgeclient.Client).Replay)),
		{post, "letters/delete"}: asJSON(changeLetters((*bridgeclient.Client).Delete)),
	}
	if c.Lab != nil {
		routes[pattern{get, "lab"}] = asJSON(func(request) (Conditions, error) { return c.Lab.Conditions(), nil })
		routes[pattern{post, "lab"}] = asJSON(c.setCondition)
		routes[pattern{post, "runs"}] = asJSON(c.startRun)
	}
	return routes
}

// request is one that is being answered, under one configuration.
type request struct {
	*http.Request
	w    http.ResponseWriter
	site *site
}

// route returns the type and the body of its answer.
type route func(request) (mediaType string, body []byte, err error)

func asJSON[T any](answer func(request) (T, error)) route {
	return func(r request) (string, []byte, error) {
		value, err := answer(r)
		if err != nil {
			return "", nil, err
		}
		body, err := json.Marshal(value)
		return "application/json", r.site.secrets.hideInJSON(body), err
	}
}

// admit lets a caller with the token or a ticket through, if there is room.
func (c *Console) admit(serve route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		timeout := changeTimeout
		if r.Method != http.MethodPost {
			timeout = readTimeout
		}
		ctx, cancel := context.WithTimeout(r.Context(), timeout)
		defer cancel()
		req := request{r.WithContext(ctx), w, c.site.Load()}
		if !signedIn(r.Header.Get("Authorization"), req.site.Token, time.Now()) {
			req.fail(refuse(http.StatusUnauthorized, "sign in, or send Authorization: Bearer TOKEN"))
			return
		}
		release, ok := take(c.requests)
		if !ok {
			req.fail(refuse(http.StatusTooManyRequests, "the console is answering %d requests already", maxRequests))
			return
		}
		defer release()
		mediaType, body, err := serve(req)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(slowClient)) // a recorder has none
		if err != nil {
			req.fail(err)
			return
		}
		w.Header().Set("Content-Type", mediaType)
		_, _ = w.Write(body) // fails only if the caller has gone
	})
}

func take(room chan struct{}) (release func(), ok bool) {
	select {
	case room <- struct{}{}:
		return func() { <-room }, true
	default:
		return nil, false
	}
}

func (r request) param(name string) string { return r.URL.Query().Get(name) }

// readOrder reads a body of JSON.
func readOrder[T any](r request) (order T, _ error) {
	_ = http.NewResponseController(r.w).SetReadDeadline(time.Now().Add(slowClient)) // a recorder has none
	decoder := json.NewDecoder(http.MaxBytesReader(r.w, r.Body, maxOrder))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&order); err != nil {
		return order, badBody(err)
	}
	return order, nil
}
