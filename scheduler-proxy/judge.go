package proxy

import (
	"context"
	"errors"
	"net/http"
	"os"
	"slices"

	"github.com/pipit-fn/pipit/scheduler-proxy/internal/dispatch"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/remote"
)

// standing is how one provider has lately answered for a function.
type standing struct {
	// proven is set once it has served the function.
	proven bool
	// refusals and failures count those in a row. servedBefore is the route's count when the refusals began.
	refusals, failures, servedBefore int
}

// judge says what a result means for the call and for the provider. Its status is 0 if it has no response.
func (r *route) judge(a dispatch.Attempt, result remote.Result, status int) dispatch.Outcome {
	o := dispatch.Outcome{
		Failed: result.Failed, NotRun: result.NotRun, Busy: result.Busy, Unreachable: result.Unreachable,
		TimedOut: errors.Is(result.Err, os.ErrDeadlineExceeded), Void: result.Unfit || errors.Is(result.Err, context.Canceled),
		Untimed: status >= http.StatusMultipleChoices || result.Replayed, Ours: result.Ours, Cold: result.Cold,
	}
	refusal := !result.Ours && !result.Failed && status >= http.StatusMultipleChoices && status != http.StatusNotModified
	switch s := &r.standings[a.Provider]; {
	case a.Reason == dispatch.WarmUp:
		o.Failed = o.Failed || refusal
	case refusal:
		r.judgeRefusal(a, status, &o)
	case !o.Failed:
		s.proven, s.refusals = true, 0
		r.served++
	}
	return o
}

// judgeRefusal weighs a 3xx or 4xx that is not from Pipit's runtime. It may be the platform's,
// which is quick and must not attract the calls. A foreign handler's own looks the same, and must
// not count against the provider. Only another provider's good answer tells the two apart,
// and even then the handler may have run.
func (r *route) judgeRefusal(a dispatch.Attempt, status int, o *dispatch.Outcome) {
	const many = 4
	s := &r.standings[a.Provider]
	if s.refusals++; s.refusals == 1 {
		s.servedBefore = r.served
	}
	// These are a platform's answers for a function that it lacks or guards.
	denial := status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound
	contradicted := slices.ContainsFunc(r.standings, func(other standing) bool { return other.proven && other.refusals == 0 })
	if contradicted && (!s.proven || s.refusals > many && r.served > s.servedBefore) {
		o.Failed = true
		return
	}
	// There is no telling yet, so calls try another provider, at growing intervals.
	first := denial && !s.proven && s.refusals == 1
	o.Failed, o.Unjudged = first, !s.proven
	if first || s.refusals >= many && s.refusals&(s.refusals-1) == 0 {
		r.avoidRefusers()
	}
}

// avoidRefusers leaves the next call to the providers that have refused the fewest.
func (r *route) avoidRefusers() {
	fewest := -1
	for i, s := range r.standings {
		if r.dispatch.Allowed.Has(i) && (fewest < 0 || s.refusals < fewest) {
			fewest = s.refusals
		}
	}
	for i, s := range r.standings {
		if s.refusals > fewest {
			r.avoid = r.avoid.With(i)
		}
	}
}
