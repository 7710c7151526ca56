// Package openfaas adapts a function to OpenFaaS's go-http SDK, for the stock
// golang-http template:
//
//	var Handle = openfaas.Handler(celsius.Function)
package openfaas

import (
	"context"
	"log/slog"

	sdk "github.com/openfaas/templates-sdk/go-http"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/internal/gohttp"
)

// Handler returns the template's Handle function, configured by
// [faasenv.FromEnvironment]. The template has no start-up phase, so the first call
// runs the start hooks, and a bad configuration is reported by every call.
func Handler(fn *faas.Function) func(sdk.Request) (sdk.Response, error) {
	instance, err := faasenv.NewInstance(fn) // the connections last as long as the process
	if err != nil {
		slog.Error("the function cannot start", "function", fn.Name(), "error", err)
		broken := faas.JSON(fn.Name(), func(context.Context, struct{}) (struct{}, error) { return struct{}{}, err },
			faas.OnStart(func(context.Context) error { return err }))
		return gohttp.Adapt(broken.Instance(host.Env{}))
	}
	return gohttp.Adapt(instance)
}
