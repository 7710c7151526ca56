package flow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/skylark"
)

const (
	// maxTries bounds the calls of one step before its run stops. They span about five seconds.
	maxTries = 10
	// fewTries bounds them where the same is likely to happen again: after a panic, or an input that cannot be read.
	fewTries = 3
)

// step runs the next one, and adds it to the record.
func (x *execution) step(ctx context.Context) (err error) {
	rec := x.record
	index := len(rec.Steps)
	s := Step{Function: x.Steps[index], Elected: x.input().elected, Began: time.Now().UTC()}
	span := x.runner.tracer.Start(x.span.Context, trace.Internal, "step", s.Function)
	defer func() { span.End(err, slog.String("pipit.node", s.Node), slog.String("pipit.elected", s.Elected)) }()
	var failed []string
	for try, notRun := 1, index == 0 && !rec.Strays; ; try++ {
		// An output that was committed with the step's state may lie on a node that has since gone.
		p, err := x.plan(ctx, failed, rec.StartedOver || try > fewTries)
		if err != nil {
			return final(http.StatusInternalServerError, err)
		}
		if span.Valid() {
			p.Header.Set(trace.Header, span.String())
		}
		answer, err := x.runner.scheduler.Call(ctx, p.Call)
		s.Attempts += answer.Attempts
		var report *host.StepReport
		_ = json.Unmarshal([]byte(answer.Header.Get(host.HeaderStep)), &report) // nil unless a step answered
		if err == nil {
			err = judge(answer, report, try)
		}
		failure, _ := errors.AsType[*Error](err)
		mayHaveWritten := report == nil && !failure.NotRun || report != nil && report.Strays // only a failure has no report
		if rec.Strays = rec.Strays || mayHaveWritten || answer.Attempts > 1; err == nil {
			s.Provider, s.Notes = answer.Provider, slices.Concat(p.notes, report.Notes)
			s.Node = p.sites[slices.IndexFunc(p.sites, func(site Site) bool { return site.Provider == answer.Provider })].Node
			return x.accept(s, answer, *report)
		}
		notRun, failed = notRun && failure.NotRun, append(failed, answer.Provider)
		if errors.Is(err, errFinal) || errors.Is(err, errInputLost) || try == maxTries || !backoff.Wait(ctx, try) {
			return &Error{failure.Status, notRun, fmt.Errorf("step %s: %w", s.Function, failure.Err)}
		}
	}
}

// judge returns an [*Error] unless a step has succeeded.
func judge(a Answer, report *host.StepReport, try int) error {
	ours, good := a.Header.Get(host.HeaderInstance) != "", a.Status == http.StatusOK || a.Status == http.StatusNoContent
	switch {
	case good && report != nil:
		return nil
	case a.Status < http.StatusMultipleChoices:
		return final(http.StatusBadGateway, fmt.Errorf("the function at %s did not answer as a step does; make it with faas.Step", a.Provider))
	}
	err := errors.New(causeIn(a.Body))
	if !ours {
		err = fmt.Errorf("provider %s answered %d: %w", a.Provider, a.Status, err)
	}
	refused := ours && a.Status < http.StatusInternalServerError
	if report != nil && report.Unreadable && (refused || try >= fewTries) {
		err = fmt.Errorf("%w%w", err, errInputLost)
	}
	switch {
	case refused, a.Status == http.StatusRequestEntityTooLarge, ours && a.Status == http.StatusInternalServerError && try >= fewTries:
		return final(a.Status, err)
	case !ours && a.Status < http.StatusInternalServerError && a.Status != http.StatusTooManyRequests: // the deployment's fault, not the caller's
		return &Error{Status: http.StatusBadGateway, Err: err}
	}
	return &Error{Status: a.Status, Err: err}
}

// accept adds a step that has succeeded. It may end the run.
func (x *execution) accept(s Step, a Answer, report host.StepReport) error {
	rec, index := x.record, len(x.record.Steps)
	s.Ms, s.Cold = float64(time.Since(s.Began).Microseconds())/1e3, a.Header.Get(host.HeaderCold) == "true"
	s.ReadFrom, s.Local, s.ReadBytes, s.ReadMs = report.ReadFrom, report.Local, report.ReadBytes, report.ReadMs
	s.WroteBytes, s.PassedBytes, s.WriteMs = report.WroteBytes, report.PassedBytes, report.WriteMs
	s.Bundled, s.Next = report.Bundled, report.Host
	switch {
	case a.Status == http.StatusNoContent:
		rec.Status = Skipped
	case report.Inline:
		rec.Status, rec.Output = Done, a.Body
	default:
		keys, err := skylark.ParseKeys(string(a.Body))
		if err != nil || slices.ContainsFunc(keys, func(k skylark.Key) bool { return k.Chain != rec.ID }) {
			rec.Strays = true
			return final(http.StatusBadGateway, fmt.Errorf("step %s: its answer, %.100q, is not a key of this run", s.Function, a.Body))
		}
		for _, key := range keys {
			x.mayStoreAt(key.Storage)
		}
		if s.Key = keys.String(); x.isLast(index) {
			rec.Status, rec.OutputKey = Done, s.Key
		} else if a.Header.Get(host.HeaderReplayed) == "" {
			x.observe(index, s.ReadBytes, s.PassedBytes)
		}
	}
	rec.Steps = append(rec.Steps, s)
	return nil
}
