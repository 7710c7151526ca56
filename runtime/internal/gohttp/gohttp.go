// Package gohttp joins an instance to OpenFaaS's go-http SDK.
package gohttp

import (
	"context"
	"net/http"

	sdk "github.com/openfaas/templates-sdk/go-http"

	"github.com/pipit-fn/pipit/runtime/host"
)

// Adapt returns a Handle function that calls instance. Its error is always nil,
// because the template would turn any other into a 500.
func Adapt(instance host.Instance) func(sdk.Request) (sdk.Response, error) {
	return func(req sdk.Request) (sdk.Response, error) {
		ctx := req.Context()
		if ctx == nil { // older templates set none
			ctx = context.Background()
		}
		resp := instance.Invoke(ctx, host.Request{Header: req.Header.Get, Body: req.Body})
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
