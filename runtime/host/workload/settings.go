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
	timeouts
}

func readSettings() (settings, error) {
	port, portErr := variables.Count("port", math.MaxUint16)
	maxInFlight, inFlightErr := variables.Count("max_inflight", math.MaxInt32)
	timeout, timeoutErr := variables.Timeout()
	read, readErr := variables.WatchdogDuration("read_timeout")
	write, _ := variables.WatchdogDuration("write_timeout") // Timeout has checked it
	linger, lingerErr := variables.WatchdogDuration("healthcheck_interval")
	return settings{
		address:     cmp.Or(os.Getenv("PIPIT_LISTEN"), ":"+strconv.Itoa(cmp.Or(port, 8080))),
		supervised:  os.Getenv("PIPIT_SUPERVISED") != "",
		maxInFlight: int64(maxInFlight),
		timeout:     timeout,
		linger:      linger,
		timeouts:    timeouts{read: cmp.Or(read, ioTimeout), write: cmp.Or(write, ioTimeout), drain: timeout + 5*time.Second},
	}, errors.Join(portErr, inFlightErr, timeoutErr, readErr, lingerErr)
}
