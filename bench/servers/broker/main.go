// Command broker is the emulated broker as a process, at the address in its argument. At /results it says what it has stored of those.
package main

import (
	"log"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/results"
	"github.com/pipit-fn/pipit/internal/broker"
)

func main() {
	debug.SetGCPercent(400) // it shares the cores with what is measured
	routes := http.NewServeMux()
	routes.Handle("/", results.Watch(broker.New(broker.Options{})))
	routes.HandleFunc("/metrics", func(w http.ResponseWriter, _ *http.Request) {
		log.New(w, "", 0).Println("go_goroutines", runtime.NumGoroutine())
	})
	log.Fatal((&http.Server{Addr: os.Args[1], Handler: routes, ReadHeaderTimeout: time.Minute}).ListenAndServe())
}
