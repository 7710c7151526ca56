package proxy

import (
	"errors"
	"fmt"
	"net/http"
	"os"

	"github.com/pipit-fn/pipit/scheduler-proxy/internal/remote"
)

// Error says why a call has no response from a provider.
type Error struct {
	// Status is the one that a caller over HTTP gets. 429 is an overload.
	Status int
	// NotRun is set if the handler cannot have run, so that the call is safe to repeat.
	NotRun bool
	// Provider is the last that was tried, if any was.
	Provider string
	Err      error
}

func (e *Error) Error() string {
	switch {
	case e.Provider == "":
		return e.Err.Error()
	case e.NotRun:
		return fmt.Sprintf("provider %s: %v; the function did not run", e.Provider, e.Err)
	}
	return fmt.Sprintf("provider %s: %v; the function may have run", e.Provider, e.Err)
}

func (e *Error) Unwrap() error { return e.Err }

func badRequest(err error) error {
	return &Error{Status: http.StatusBadRequest, NotRun: true, Err: err}
}

func statusOf(result remote.Result, mayHaveRun bool) int {
	switch {
	case result.Unfit && !mayHaveRun:
		return http.StatusRequestEntityTooLarge
	case !mayHaveRun:
		return http.StatusServiceUnavailable
	case errors.Is(result.Err, os.ErrDeadlineExceeded):
		return http.StatusGatewayTimeout
	}
	return http.StatusBadGateway
}
