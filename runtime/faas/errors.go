package faas

import (
	"errors"
	"net/http"
)

// ErrSkip ends a call successfully with no output (204). Nothing is written to
// the broker and a workflow's branch ends, but changes to [State] are kept.
var ErrSkip = errors.New("skipped")

// Permanent marks an error that a retry cannot cure. The call ends with 422 and
// is not tried again. Any other error ends it with 503, and it is.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &statusError{http.StatusUnprocessableEntity, err}
}

func badInput(err error) error { return &statusError{http.StatusBadRequest, err} }

type statusError struct {
	status int
	err    error
}

func (e *statusError) Error() string { return e.err.Error() }
func (e *statusError) Unwrap() error { return e.err }

func statusOf(err error) int {
	if errors.Is(err, ErrSkip) {
		return http.StatusNoContent
	}
	if known, ok := errors.AsType[*statusError](err); ok {
		return known.status
	}
	return http.StatusServiceUnavailable
}
