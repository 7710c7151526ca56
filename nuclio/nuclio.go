// Package nuclio adapts a function to nuclio-sdk-go, to run inside the processor:
//
//	var adapter = nuclio.New(celsius.Function)
//
//	func InitContext(c *sdk.Context) error                  { return adapter.Init(c) }
//	func Handler(c *sdk.Context, e sdk.Event) (any, error) { return adapter.Handle(c, e) }
//
// The processor finds only functions by those names, not variables. It loads them
// as a Go plugin, which must match it in every module that both import; pipit
// check --processor names those that do not. The shim, which pipit build writes, has
// no such lock.
package nuclio

import (
	"context"
	"sync"

	sdk "github.com/nuclio/nuclio-sdk-go"

	"github.com/pipit-fn/pipit/nuclio/internal/shim"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
)

// Adapter serves one instance of a function to all of a processor's workers.
type Adapter struct {
	open     func() error
	instance host.Instance
	courier  *shim.Courier
}

// New returns an adapter that is configured by [faasenv.FromEnvironment].
func New(fn *faas.Function) *Adapter {
	a := new(Adapter)
	a.open = sync.OnceValue(func() (err error) {
		if a.courier, err = shim.NewCourier(a.call); err == nil {
			a.instance, err = faasenv.NewInstance(fn) // the connections last as long as the process
		}
		return err
	})
	return a
}

// Init starts the function. The processor calls it for each worker, and is not
// ready until it has succeeded; the start hooks run once.
func (a *Adapter) Init(*sdk.Context) error {
	if err := a.open(); err != nil {
		return err
	}
	return a.instance.Start(context.Background())
}

// Handle serves an event as the shim would: one that is not an HTTP request comes
// with its [faas.Trigger], and is retried.
func (a *Adapter) Handle(c *sdk.Context, event sdk.Event) (any, error) {
	if err := a.open(); err != nil {
		return nil, err
	}
	return a.courier.Deliver(c, event)
}

func (a *Adapter) call(call shim.Call) sdk.Response {
	resp := a.instance.Invoke(context.Background(), host.Request{Header: call.Get, Body: call.Body})
	out := sdk.Response{StatusCode: resp.Status, ContentType: resp.ContentType, Body: resp.Body, Headers: map[string]any{}}
	for name, value := range resp.Headers() {
		out.Headers[name] = value
	}
	return out
}
