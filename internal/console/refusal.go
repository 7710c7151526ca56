package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/runtime/ngsild"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

// refusalError has a status of its own. Any other error is that of a service behind the console.
type refusalError struct {
	status int
	cause  string
}

func (e refusalError) Error() string { return e.cause }

func refuse(status int, format string, args ...any) error {
	return refusalError{status, fmt.Sprintf(format, args...)}
}

func unconfigured(key string) error {
	return refuse(http.StatusNotFound, "%s is not set in the configuration", key)
}

func badBody(err error) error {
	if over, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return refuse(http.StatusRequestEntityTooLarge, "the body is over %d bytes", over.Limit)
	}
	return refuse(http.StatusBadRequest, "the body cannot be read: %v", err)
}

// failureOf passes on another service's refusal, but not its 401, which the page would take for its own.
func failureOf(who string, status int, cause string) error {
	cause = cmp.Or(cause, http.StatusText(status))
	if status >= http.StatusBadRequest && status < http.StatusInternalServerError && status != http.StatusUnauthorized {
		return refuse(status, "%s refused: %s", who, cause)
	}
	return fmt.Errorf("%s answered %d: %s", who, status, cause)
}

func (r request) fail(err error) {
	status := http.StatusBadGateway
	if refusal, ok := errors.AsType[refusalError](err); ok {
		status = refusal.status
	} else if failure, ok := errors.AsType[*proxy.Error](err); ok {
		status = failure.Status
	} else if errors.Is(err, ngsild.ErrNotFound) || errors.Is(err, ngsild.ErrNoBroker) || errors.Is(err, proxy.ErrNoRun) {
		status = http.StatusNotFound
	}
	switch status {
	case http.StatusUnauthorized:
		r.w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests:
		r.w.Header().Set("Retry-After", "1")
	}
	listen.Fail(r.w, status, r.site.secrets.cut(err.Error(), maxLine))
}
