package proxy

import (
	"net/http"

	"github.com/pipit-fn/pipit/scheduler-proxy/internal/dispatch"
)

// outcomeKind is how an attempt or a call ended.
type outcomeKind int

const (
	outcomeOK outcomeKind = iota
	outcomeRejected
	outcomeFailed
	outcomeNotRun
	outcomeCancelled
	// outcomeRefused is a call's that the proxy itself turned away.
	outcomeRefused
)

var outcomeNames = [...]string{"ok", "rejected", "failed", "not-run", "cancelled", "refused"}

func kindOf(o dispatch.Outcome, status int) outcomeKind {
	switch {
	case o.NotRun:
		return outcomeNotRun
	case o.Void && status == 0:
		return outcomeCancelled
	case o.Failed:
		return outcomeFailed
	case status >= http.StatusBadRequest:
		return outcomeRejected
	}
	return outcomeOK
}
