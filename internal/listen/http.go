package listen

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"
)

const drainTimeout = 6 * time.Second

// Unauthorized is the cause given to a caller without the token.
const Unauthorized = "this service needs its token: send Authorization: Bearer TOKEN"

// Serve serves handler until ctx ends, then gives the requests under way a few
// seconds to finish. It closes the listener.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, ReadTimeout: time.Minute, IdleTimeout: 2 * time.Minute}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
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

// Authorized reports whether an Authorization header holds the token. Without a token, any does.
func Authorized(header, token string) bool {
	scheme, given, _ := strings.Cut(header, " ")
	return token == "" || strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(given), []byte(token)) == 1
}

// Guard lets only callers with the token through to next.
func Guard(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !Authorized(r.Header.Get("Authorization"), token) {
			w.Header().Set("WWW-Authenticate", "Bearer")
			Fail(w, http.StatusUnauthorized, Unauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Fail answers with a status and {"error": cause}.
func Fail(w http.ResponseWriter, status int, cause string) {
	Answer(w, status, map[string]string{"error": cause})
}

// Routes returns a mux with the routes that services share: /healthz, open to
// all, and /status, which reports to callers with the token.
func Routes[T any](token string, status func() T) *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { Answer(w, http.StatusOK, "OK") })
	mux.Handle("GET /status", Guard(token, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		Answer(w, http.StatusOK, status())
	})))
	return mux
}

// Answer answers with a status and a body as JSON.
func Answer[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}
