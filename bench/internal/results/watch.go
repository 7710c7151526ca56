package results

import (
	"bytes"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/internal/listen"
)

// Watch is the broker, with a [Tally] at /results. A result counts from when the broker has stored it.
// An upsert that is refused in part counts for nothing, as its sender then repeats each result alone.
func Watch(broker http.Handler) http.Handler {
	var mu sync.Mutex
	var tally Tally
	routes := http.NewServeMux()
	routes.Handle("/", broker)
	routes.HandleFunc("/ngsi-ld/v1/entityOperations/upsert", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the broker refuses one that is cut short
		r.Body = io.NopCloser(bytes.NewReader(body))
		broker.ServeHTTP(upsertWriter{w, func() {
			if bytes.Contains(body, []byte(anomaly.ResultType)) {
				mu.Lock()
				defer mu.Unlock()
				tally.Add(body, time.Now())
			}
		}}, r)
	})
	routes.HandleFunc("/results", func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		listen.Answer(w, http.StatusOK, &tally)
	})
	return routes
}

// upsertWriter calls stored if the answer says that every entity was.
type upsertWriter struct {
	http.ResponseWriter
	stored func()
}

func (w upsertWriter) WriteHeader(status int) {
	if status == http.StatusCreated || status == http.StatusNoContent {
		w.stored()
	}
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap lets the broker flush its answer before it notifies.
func (w upsertWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
