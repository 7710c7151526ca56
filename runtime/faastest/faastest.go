// Package faastest calls a function as a platform would, with no platform.
//
//	func TestCelsius(t *testing.T) {
//		got, err := faastest.JSON[Output](faastest.New(t, Function), Input{Kelvin: 300})
//		...
//	}
//
// The function gets an in-memory Redis and broker. Calls take turns between the
// HTTP host and the OpenFaaS adapter, and each that succeeds is delivered again
// through the other, where it must replay its output without a second effect.
package faastest

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Harness holds one function and its state, for the length of a test.
type Harness struct {
	// Settings are what faas.Setting returns. Start hooks run at the first call.
	Settings map[string]string
	// EntityID is the entity of a call whose input names none.
	EntityID string

	t      testing.TB
	kind   host.Kind
	env    host.Env
	broker *broker
	hosts  []adapter
	calls  int
}

// New returns a harness for fn. The function's log goes to the test's.
func New(t testing.TB, fn *faas.Function) *Harness {
	t.Helper()
	h := &Harness{Settings: map[string]string{}, EntityID: "urn:ngsi-ld:Thing:test", t: t}
	env, closeEnv, err := faasenv.Config{
		RedisURL: "redis://" + miniredis.RunT(t).Addr(),
		Setting:  func(_, name string) string { return h.Settings[name] },
		Logger:   slog.New(slog.NewTextHandler(t.Output(), nil)),
	}.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(closeEnv)
	h.broker = &broker{entities: map[string]ngsild.Entity{}}
	if env.Broker, err = h.broker.client(); err != nil {
		t.Fatal(err)
	}
	instance := fn.Instance(env)
	h.env, h.kind, h.hosts = env, instance.Kind(), []adapter{httpHost(instance), openFaaSHost(instance)}
	return h
}

// Broker returns a client of the function's broker, to add entities or to see
// what was written. It can upsert, replace, read, and list by type.
func (h *Harness) Broker() *ngsild.Client { return h.env.Broker }

// Error is a call's failure.
type Error struct {
	// Status is 400 for bad input, 422 for a permanent error, 500 for a panic and otherwise 503.
	Status  int
	Message string
}

func (e *Error) Error() string { return fmt.Sprintf("status %d: %s", e.Status, e.Message) }

// Invoke sends a body as it is, and returns the response's. The error is
// [faas.ErrSkip] or an [*Error].
func (h *Harness) Invoke(body []byte) ([]byte, error) {
	h.t.Helper()
	return h.invoke(http.Header{}, body)
}

func (h *Harness) invoke(header http.Header, body []byte) ([]byte, error) {
	h.t.Helper()
	h.calls++
	header.Set(host.HeaderIdempotencyKey, "call-"+strconv.Itoa(h.calls))
	header.Set(host.HeaderEntity, h.EntityID)

	first := h.hosts[h.calls%len(h.hosts)](header, body)
	if first.status >= http.StatusBadRequest {
		return nil, &Error{first.status, host.Cause(first.body)}
	}
	second := h.hosts[(h.calls+1)%len(h.hosts)](header, body)
	if !second.replayed || second.status != first.status || !bytes.Equal(second.body, first.body) {
		h.t.Errorf("a duplicate got %d %s; want a replay of %d %s", second.status, second.body, first.status, first.body)
	}
	if first.status == http.StatusNoContent {
		return nil, faas.ErrSkip
	}
	return first.body, nil
}

func (h *Harness) check(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatalf("faastest: %v", err)
	}
}
