package flow

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/skylark"
)

// Request starts a run, or repeats one.
type Request struct {
	Workflow string `json:"workflow"`
	// IdempotencyKey, with the tenant and the entity, makes the run's id. Without one, each request is a new run.
	IdempotencyKey string `json:"idempotencyKey,omitempty"`
	Tenant         string `json:"tenant,omitempty"`
	Entity         string `json:"entity,omitempty"`
	// Trigger is passed on in host.HeaderTrigger.
	Trigger string `json:"trigger,omitempty"`
	// InputKey names state that the first step reads in place of Body. It stays the caller's to delete.
	InputKey string `json:"inputKey,omitempty"`
	// Traceparent is the W3C trace that the run joins, also when another proxy takes it up.
	Traceparent string `json:"traceparent,omitempty"`
	// Body is not part of the record.
	Body []byte `json:"-"`
}

// check refuses what a step would, or what the record could not hold as it is.
func (r Request) check() error {
	const longest = 2048
	for _, text := range []string{r.IdempotencyKey, r.Tenant, r.Entity, r.InputKey} {
		if len(text) > longest || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return fmt.Errorf("a run's key, tenant and entity must each be one line of UTF-8, of up to %d bytes", longest)
		}
	}
	if r.Trigger != "" && (strings.ContainsAny(r.Trigger, "\r\n\x7f") || json.Unmarshal([]byte(r.Trigger), new(faas.Trigger)) != nil) {
		return errors.New("a run's trigger must be a faas.Trigger, as one line of JSON")
	}
	if r.InputKey == "" {
		return nil
	} else if len(r.Body) > 0 {
		return errors.New("the request has both a body and the key of an input; send one")
	}
	_, err := skylark.ParseKeys(r.InputKey)
	return err
}

func (r Request) id() string {
	if r.IdempotencyKey == "" {
		return skylark.ChainID("")
	}
	return skylark.ChainID(fmt.Sprintf("workflow %q", []string{r.Workflow, r.Tenant, r.Entity, r.IdempotencyKey}))
}

// Status says how far a run has come.
type Status string

// The statuses.
const (
	Running Status = "running"
	// Stopped follows a failure that may pass. The run goes on when it is repeated, or else a proxy takes it up again.
	Stopped Status = "stopped"
	Done    Status = "done"
	// Skipped means that a step ended it early, with success and no output.
	Skipped Status = "skipped"
	// Failed means that a step refused its input, or that the run was given up. If it is repeated, it starts over.
	Failed Status = "failed"
)

func (s Status) succeeded() bool { return s == Done || s == Skipped }
func (s Status) ended() bool     { return s.succeeded() || s == Failed }

// Run is what is known of one.
type Run struct {
	ID string `json:"id"`
	Request
	Status Status `json:"status"`
	// Error says why it stopped or failed.
	Error string    `json:"error,omitempty"`
	Began time.Time `json:"began"`
	Ended time.Time `json:"ended,omitzero"`
	// Resumed counts the times that it was taken up again.
	Resumed int `json:"resumed"`
	// Steps are those that have finished.
	Steps []Step `json:"steps"`
	// Output is the last step's, unless that is over host.MaxInline or a parent's bundle.
	// Then OutputKey names it, and it is the caller's to delete.
	Output    []byte `json:"output,omitempty"`
	OutputKey string `json:"outputKey,omitempty"`
	// Replayed is set if the run had ended before this request.
	Replayed bool `json:"-"`
}

// Step is a finished step of a run.
type Step struct {
	Function string `json:"function"`
	Provider string `json:"provider"`
	Node     string `json:"node"`
	// Elected is the node that the election of its input had chosen for it.
	Elected  string    `json:"elected,omitempty"`
	Began    time.Time `json:"began"`
	Ms       float64   `json:"ms"`
	Attempts int       `json:"attempts"`
	Cold     bool      `json:"cold"`

	// ReadFrom is the address of the node that its input came from, and Local says that this was its own.
	ReadFrom   string  `json:"readFrom,omitempty"`
	Local      bool    `json:"local"`
	ReadBytes  int     `json:"readBytes"`
	ReadMs     float64 `json:"readMs"`
	WroteBytes int     `json:"wroteBytes"`
	WriteMs    float64 `json:"writeMs"`
	// PassedBytes is the part of what it wrote that the next step is expected to read.
	PassedBytes int `json:"passedBytes"`
	// Key is that of its output, and after a comma that of any second copy.
	Key     string `json:"key,omitempty"`
	Bundled bool   `json:"bundled,omitempty"`
	// Next is the node that its election chose for the next step.
	Next string `json:"next,omitempty"`
	// Notes say what did not go as planned.
	Notes []string `json:"notes,omitempty"`
}

const recordVersion = 1

// record is a run as it is stored.
type record struct {
	Version int `json:"version"`
	Run
	// Plan names all of its steps, in case the workflow changes.
	Plan []string `json:"plan,omitempty"`
	// Path is the first from the head to the tail, for the policy random.
	Path []string `json:"path,omitempty"`
	// BodyKept says that the request's body is stored beside the record. Storing a record without it removes that.
	BodyKept bool `json:"bodyKept,omitempty"`
	// StartedOver says that steps may have committed state for outputs that are gone.
	StartedOver bool `json:"startedOver,omitempty"`
	// Storage has the addresses at which its state may lie.
	Storage []string `json:"storage,omitempty"`
	// Strays is set if a step may have written state that it did not report.
	Strays bool `json:"strays,omitempty"`
	// Sweeps counts the clean-ups since it ended.
	Sweeps int `json:"sweeps,omitempty"`
}
