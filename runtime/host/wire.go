package host

import (
	"iter"
	"strconv"
	"time"
)

// The request headers that a function reads. All are optional.
const (
	// HeaderIdempotencyKey identifies an event. A second call with the same key
	// replays the first one's output and does not run the handler.
	HeaderIdempotencyKey = "Idempotency-Key"
	// HeaderTenant selects the broker's tenant, and keeps tenants' state apart.
	HeaderTenant = "Ngsild-Tenant"
	// HeaderEntity names the entity whose faas.State a JSON function or a step uses.
	HeaderEntity = "X-Pipit-Entity"
	// HeaderStateKey holds the Skylark key of a step's input, and after a comma that of any second copy.
	HeaderStateKey = "X-Pipit-State-Key"
	// HeaderRun holds a [Run] as JSON, when the call is a step of a workflow.
	HeaderRun = "X-Pipit-Run"
	// HeaderTimeout is how many milliseconds the caller will wait. It is relative,
	// so that clocks need not agree.
	HeaderTimeout = "X-Pipit-Timeout-Ms"
	// HeaderTrigger holds a faas.Trigger as JSON.
	HeaderTrigger = "X-Pipit-Trigger"
)

// The response headers that a function sets.
const (
	// HeaderInstance names the instance. A response without it came from the platform.
	HeaderInstance = "X-Pipit-Instance"
	// HeaderCold is "true" if the call was the instance's first or waited for its start.
	HeaderCold = "X-Pipit-Cold"
	// HeaderDuration is how many milliseconds the call ran, state and write-back included.
	HeaderDuration = "X-Pipit-Duration-Ms"
	// HeaderReplayed is present when the output is that of an earlier call.
	HeaderReplayed = "X-Pipit-Replayed"
	// HeaderNotRun marks a host's refusal: the handler has not run, so the call can go elsewhere.
	HeaderNotRun = "X-Pipit-Not-Run"
	// HeaderStep holds a [StepReport] as JSON, in answer to [HeaderRun].
	HeaderStep = "X-Pipit-Step"
)

// Request is a call, as any host receives it. Invoke does not keep or change it.
type Request struct {
	// Header returns the value of a header, whatever its case, or "". It may be nil.
	Header func(name string) string
	Body   []byte
}

// Response is the answer to a call. Unless it succeeded, Body is {"error": "the cause"}.
type Response struct {
	Status      int
	ContentType string
	Body        []byte

	Instance       string
	Cold, Replayed bool
	Duration       time.Duration
	// Step is set by a step of a workflow.
	Step *StepReport
}

// Headers yields the headers that a host must send, besides Content-Type.
func (r Response) Headers() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		_ = yield(HeaderInstance, r.Instance) &&
			yield(HeaderCold, strconv.FormatBool(r.Cold)) &&
			yield(HeaderDuration, strconv.FormatFloat(float64(r.Duration.Microseconds())/1e3, 'f', -1, 64)) &&
			(!r.Replayed || yield(HeaderReplayed, "true")) &&
			r.Step != nil && yield(HeaderStep, r.Step.encode())
	}
}
