// Command counters is the OPC UA server that the gateway and its peer read. Its
// variables are sensor0, sensor1 and so on, and each one's whole part counts the scans.
package main

import (
	"context"
	"flag"
	"log"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/machine"
	"github.com/pipit-fn/pipit/internal/uaserver"
)

func main() {
	address := flag.String("listen", "127.0.0.1:4840", "the address to serve")
	sensors := flag.Int("sensors", 1000, "how many variables there are")
	period := flag.Duration("period", 10*time.Millisecond, "the time between scans, which wait for a client that is behind")
	flag.Parse()
	listener, err := listen.Open(listen.Options{Address: *address})
	if err != nil {
		log.Fatal(err)
	}
	variables := make([]string, *sensors)
	for i := range variables {
		variables[i] = "sensor" + strconv.Itoa(i)
	}
	ctx, server := context.Background(), uaserver.New(variables)
	go func() { log.Fatal(server.Serve(ctx, listener)) }()
	counters := machine.Machine{Period: *period, Scans: func(yield func(machine.Scan) bool) {
		for count := 1.0; ; count++ {
			values := make([]float64, *sensors)
			for i := range values {
				values[i] = count + rand.Float64()/2 // as many digits as a measurement has, for those cost time
			}
			if !yield(machine.Scan{Values: values}) {
				return
			}
		}
	}}
	log.Fatal(counters.Play(ctx, func(at time.Time, scan machine.Scan) error { return server.Scan(ctx, at, scan.Values) }))
}
