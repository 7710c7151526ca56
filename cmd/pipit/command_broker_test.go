package main

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/listen"
)

func TestACommandGivesTheTokenOnlyToPipitDev(t *testing.T) {
	for ours, handler := range map[bool]http.Handler{
		true:  listen.Guard("the-token", http.NotFoundHandler()),
		false: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "log in", http.StatusUnauthorized) }),
	} {
		var given atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			given.Store(r.Header.Get("Authorization") != "")
			handler.ServeHTTP(w, r)
		}))
		_, err := (&order{url: server.URL}).reach(t.Context(), config.Config{Token: "the-token"})
		if server.Close(); given.Load() != ours || (err == nil) != ours {
			t.Errorf("ours: %t, given the token: %t, %v", ours, given.Load(), err)
		}
	}
}
