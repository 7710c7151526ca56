// Command broker is the emulated broker as a process, at the address in its argument. At /results it says what it has seen of those.
package main

import (
	"bytes"
	"io"
	"log"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/results"
	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/listen"
)

func main() {
	debug.SetGCPercent(400) // it shares the cores with what is measured
	var mu sync.Mutex
	var tally results.Tally
	embedded, routes := broker.New(broker.Options{}), http.NewServeMux()
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // the broker refuses one that is cut short
		if bytes.Contains(body, []byte(anomaly.ResultType)) {
			mu.Lock()
			tally.Add(body, time.Now())
			mu.Unlock()
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		embedded.ServeHTTP(w, r)
	})
	routes.HandleFunc("/results", func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		listen.Answer(w, http.StatusOK, &tally)
	})
	routes.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		log.New(w, "", 0).Println("go_goroutines", runtime.NumGoroutine())
	})
	log.Fatal((&http.Server{Addr: os.Args[1], Handler: routes, ReadHeaderTimeout: time.Minute}).ListenAndServe())
}
