// Package nuclio adapts a function to nuclio-sdk-go, to run inside the processor:
//
//	var adapter = nuclio.New(celsius.Function)
//
//	func InitContext(c *sdk.Context) error                  { return adapter.Init(c) }
//	func Handler(c *sdk.Context, e sdk.Event) (any, error) { return adapter.Handle(c, e) }
//
// The processor finds only functions by those names, not variables. It loads them
// as a Go plugin, which must match it in every module that both import.
package nuclio

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"

	sdk "github.com/nuclio/nuclio-sdk-go"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/faasenv"
)

// Adapter serves one instance of a function to all of a processor's workers.
type Adapter struct {
	instance func() (*faas.Instance, error)
}

// New returns an adapter that is configured by [faasenv.FromEnvironment].
func New(fn *faas.Function) *Adapter {
	return &Adapter{sync.OnceValues(func() (*faas.Instance, error) {
		instance, _, err := faasenv.NewInstance(fn) // the connections last as long as the process
		return instance, err
	})}
}

// Init starts the function. The processor calls it for each worker, and is not
// ready until it has succeeded; the start hooks run once.
func (a *Adapter) Init(*sdk.Context) error {
	instance, err := a.instance()
	if err != nil {
		return err
	}
	return instance.Start(context.Background())
}

// Handle serves an event. The result is always an sdk.Response value, since the
// processor answers a pointer with an empty 200. To an HTTP trigger a failure is
// that response's status. Other triggers ignore statuses, so they also get an error.
func (a *Adapter) Handle(c *sdk.Context, event sdk.Event) (any, error) {
	instance, err := a.instance()
	if err != nil {
		return nil, err
	}
	resp := instance.Invoke(context.Background(), faas.Request{Header: lookup(event.GetHeaders()), Body: event.GetBody()})
	out := sdk.Response{StatusCode: resp.Status, ContentType: resp.ContentType, Body: resp.Body, Headers: map[string]any{}}
	for name, value := range resp.Headers() {
		out.Headers[name] = value
	}
	if resp.Status >= http.StatusBadRequest && c.TriggerKind != "" && c.TriggerKind != "http" {
		return out, fmt.Errorf("status %d: %s", resp.Status, resp.Body)
	}
	return out, nil
}

// lookup reads headers as triggers give them: in any case, as text or as bytes.
func lookup(headers map[string]any) func(string) string {
	return func(name string) string {
		for key, value := range headers {
			if !strings.EqualFold(key, name) {
				continue
			}
			if raw, ok := value.([]byte); ok {
				return string(raw)
			}
			return fmt.Sprint(value)
		}
		return ""
	}
}
