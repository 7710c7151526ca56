package command

import (
	"errors"
	"log/slog"

	"github.com/pipit-fn/pipit/runtime/host/trace"
)

// beginSpan begins a command's, which lasts until its outcome.
func (m *machine) beginSpan(e *entry) {
	e.span = m.tracer.Start(trace.Parse(e.Traceparent), trace.Consumer, "command", e.Name)
}

func (m *machine) endSpan(e *entry) {
	var failure error
	if e.Outcome.Status != Done {
		failure = errors.New(e.Outcome.Cause)
	}
	e.span.End(failure, slog.String("pipit.entity", m.Entity), slog.String("pipit.command.id", e.ID), slog.String("pipit.outcome", string(e.Outcome.Status)))
}
