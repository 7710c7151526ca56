package listen

import (
	"encoding/json"
	"net/http"
)

// Mux routes a service's requests. Every route needs the token, and so does every
// path without a route, unless it is added with [Mux.Open].
type Mux struct {
	token         string
	open, guarded http.ServeMux
}

// Routes returns a mux with the routes that services share: /healthz, open to
// all, and /status, which reports to callers with the token.
func Routes[T any](token string, status func() T) *Mux {
	mux := &Mux{token: token}
	mux.Open("GET /healthz", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { Answer(w, http.StatusOK, "OK") }))
	mux.HandleFunc("GET /status", func(w http.ResponseWriter, _ *http.Request) { Answer(w, http.StatusOK, status()) })
	return mux
}

// Handle adds a route behind [Guard].
func (m *Mux) Handle(pattern string, handler http.Handler) { m.guarded.Handle(pattern, handler) }

// HandleFunc adds a route behind [Guard].
func (m *Mux) HandleFunc(pattern string, handler http.HandlerFunc) { m.Handle(pattern, handler) }

// Open adds a route that reveals and changes nothing, or that checks its callers itself.
// It comes before the guarded ones.
func (m *Mux) Open(pattern string, handler http.Handler) { m.open.Handle(pattern, handler) }

func (m *Mux) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if _, pattern := m.open.Handler(r); pattern != "" {
		m.open.ServeHTTP(w, r)
	} else if Admit(w, r, m.token) {
		m.guarded.ServeHTTP(w, r)
	}
}

// Fail answers with a status and {"error": cause}.
func Fail(w http.ResponseWriter, status int, cause string) {
	Answer(w, status, map[string]string{"error": cause})
}

// Answer answers with a status and a body as JSON.
func Answer[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the caller has gone
}
