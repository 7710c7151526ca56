package flow

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/pipit-fn/pipit/runtime/host"
)

// Error says why a run has no output.
type Error struct {
	// Status is the one that a caller over HTTP gets.
	Status int
	// NotRun is set if no step can have run.
	NotRun bool
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// mark is an error that says something of another, and adds nothing to its text.
type mark struct{ error }

func (m mark) Error() string { return "" }

var (
	// errFinal marks a failure that repeating the step would not cure.
	errFinal = mark{errors.New("final")}
	// errInputLost marks one that running the earlier steps again would.
	errInputLost = mark{errors.New("input lost")}
)

func final(status int, err error) *Error {
	return &Error{Status: status, Err: fmt.Errorf("%w%w", err, errFinal)}
}

// causeIn returns the cause in a failure's body: ours is JSON, and a platform's plain text.
func causeIn(body []byte) string {
	return fmt.Sprintf("%.1000s", cmp.Or(host.Cause(body), strings.TrimSpace(string(body))))
}
