package broker

import (
	"errors"
	"fmt"
	"net/http"
)

// A problem is a class of NGSI-LD error. An error made without one is
// badRequest, so validation code returns and wraps ordinary errors.
type problem struct {
	status      int
	name, title string
}

var (
	badRequest     = problem{http.StatusBadRequest, "BadRequestData", "Bad request data"}
	invalidRequest = problem{http.StatusBadRequest, "InvalidRequest", "Invalid request"}
	notFound       = problem{http.StatusNotFound, "ResourceNotFound", "Not found"}
	unknownTenant  = problem{http.StatusNotFound, "NonExistingTenant", "No such tenant"}
	wrongMethod    = problem{http.StatusMethodNotAllowed, "InvalidRequest", "Method not allowed"}
	notAcceptable  = problem{http.StatusNotAcceptable, "InvalidRequest", "Not acceptable"}
	alreadyExists  = problem{http.StatusConflict, "AlreadyExists", "Already exists"}
	tooLarge       = problem{http.StatusRequestEntityTooLarge, "InvalidRequest", "Body too large"}
	wrongMediaType = problem{http.StatusUnsupportedMediaType, "InvalidRequest", "Unsupported media type"}
	notImplemented = problem{http.StatusNotImplemented, "OperationNotSupported", "Not implemented"}
	full           = problem{http.StatusInsufficientStorage, "InternalError", "Broker full"}
)

type problemError struct {
	problem
	detail string
}

func (e *problemError) Error() string { return e.detail }

func (p problem) errorf(format string, args ...any) error {
	return &problemError{p, fmt.Sprintf(format, args...)}
}

// unsupported refuses a feature of NGSI-LD that this broker lacks. Ignoring it
// would let a test pass here and mean something else in production.
func unsupported(feature string) error {
	return notImplemented.errorf("the embedded broker does not implement %s", feature)
}

// describe returns the HTTP status and the body that report err.
func describe(err error) (int, value) {
	p := badRequest
	if e, ok := errors.AsType[*problemError](err); ok {
		p = e.problem
	}
	return p.status, objectOf(
		member{"type", textOf("https://uri.etsi.org/ngsi-ld/errors/" + p.name)},
		member{"title", textOf(p.title)},
		member{"detail", textOf(err.Error())},
	)
}
