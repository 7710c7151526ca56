// Package openfaas adapts a function to OpenFaaS's go-http SDK, for the stock
// golang-http template:
//
//	var Handle = openfaas.Handler(celsius.Function)
package openfaas

import (
	"context"
	"log/slog"
	"net/http"

	sdk "github.com/openfaas/templates-sdk/go-http"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/faasenv"
)

// Handler returns the template's Handle function, configured by
// [faasenv.FromEnvironment]. The template has no start-up phase, so the first call
// runs the start hooks, and a bad configuration is reported by every call.
func Handler(fn *faas.Function) func(sdk.Request) (sdk.Response, error) {
	instance, _, err := faasenv.NewInstance(fn) // the connections last as long as the process
	if err != nil {
		slog.Error("the function cannot start", "function", fn.Name(), "error", err)
		broken := faas.JSON(fn.Name(), func(context.Context, struct{}) (struct{}, error) { return struct{}{}, err },
			faas.OnStart(func(context.Context) error { return err }))
		instance = faas.NewInstance(broken, faas.Env{})
	}
	return Adapt(instance)
}

// Adapt returns a Handle function that calls instance. Its error is always nil,
// because the template would turn any other into a 500.
func Adapt(instance *faas.Instance) func(sdk.Request) (sdk.Response, error) {
	return func(req sdk.Request) (sdk.Response, error) {
		ctx := req.Context()
		if ctx == nil { // older templates set none
			ctx = context.Background()
		}
		resp := instance.Invoke(ctx, faas.Request{Header: req.Header.Get, Body: req.Body})
		header := http.Header{}
		if resp.ContentType != "" {
			header.Set("Content-Type", resp.ContentType)
		}
		for name, value := range resp.Headers() {
			header.Set(name, value)
		}
		return sdk.Response{StatusCode: resp.Status, Header: header, Body: resp.Body}, nil
	}
}
