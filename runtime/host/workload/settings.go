package workload

import (
	"cmp"
	"errors"
	"math"
	"os"
	"strconv"
	"time"

	"github.com/pipit-fn/pipit/runtime/internal/variables"
)

// settings come from the environment. The lower-case names are OpenFaaS's.
type settings struct {
	address string
	// supervised makes the process end when its standard input does.
	supervised  bool
	maxInFlight int64
	// timeout bounds a call, and linger is how long calls are still taken after a signal.
	timeout, linger time.Duration
	server          Server
}

func readSettings() (settings, error) {
	port, portErr := variables.Count("port", math.MaxUint16)
	maxInFlight, inFlightErr := variables.Count("max_inflight", math.MaxInt32)
	timeout, timeoutErr := variables.Timeout()
	read, readErr := variables.WatchdogDuration("read_timeout")
	write, _ := variables.WatchdogDuration("write_timeout") // Timeout has checked it
	linger, lingerErr := variables.WatchdogDuration("healthcheck_interval")
	const mostMiB, mostConnections = 1 << 10, 200_000
	maxBody, bodyErr := variables.Count("PIPIT_MAX_BODY_MIB", mostMiB)
	bodyMemory, memoryErr := variables.Count("PIPIT_BODY_MEMORY_MIB", 1<<20)
	connections, connectionsErr := variables.Count("PIPIT_MAX_CONNECTIONS", mostConnections)
	limits := Limits{MaxBody: cmp.Or(int64(maxBody)<<20, MaxBody), BodyMemory: int64(bodyMemory) << 20, Connections: connections}
	return settings{
		address:     cmp.Or(os.Getenv("PIPIT_LISTEN"), ":"+strconv.Itoa(cmp.Or(port, 8080))),
		supervised:  os.Getenv("PIPIT_SUPERVISED") != "",
		maxInFlight: int64(maxInFlight),
		timeout:     timeout,
		linger:      linger,
		server:      Server{Limits: limits, Drain: timeout + 5*time.Second, read: read, write: write},
	}, errors.Join(portErr, inFlightErr, timeoutErr, readErr, lingerErr, bodyErr, memoryErr, connectionsErr)
}
