package ngsild

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// The failures that callers tell apart, with errors.Is.
var (
	// ErrNotFound means that the entity, subscription or tenant does not exist.
	ErrNotFound = errors.New("not found")
	// ErrInvalid means that the content was refused, so sending it again cannot help.
	ErrInvalid = errors.New("invalid content")
)

// Error is a broker's refusal of a request, or of one entity in it.
type Error struct {
	// EntityID is set when one entity of a batch was refused.
	EntityID string `json:"-"`
	Status   int    `json:"status"`
	Title    string `json:"title"`
	Detail   string `json:"detail"`
}

func (e *Error) Error() string {
	text := fmt.Sprintf("broker: %d %s", e.Status, e.Title)
	if e.EntityID != "" {
		text += " for " + e.EntityID
	}
	if e.Detail != "" {
		text += ": " + e.Detail
	}
	return text
}

// Is maps the status to [ErrNotFound] and [ErrInvalid].
func (e *Error) Is(target error) bool {
	switch e.Status {
	case http.StatusNotFound:
		return target == ErrNotFound
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return target == ErrInvalid
	}
	return false
}

// parseError trusts the status alone; brokers and the proxies before them
// differ in what the body holds.
func parseError(status int, body []byte) *Error {
	e := new(Error)
	if json.Unmarshal(body, e) != nil || e.Title == "" {
		e = &Error{Title: http.StatusText(status), Detail: strings.TrimSpace(excerpt(body))}
	}
	e.Status = status
	return e
}
