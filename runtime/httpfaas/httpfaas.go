// Package httpfaas serves a function over HTTP.
//
//	func main() { httpfaas.Main(celsius.Function) }
//
// The same program runs on OpenFaaS, in the Nuclio shim and in pipit dev.
package httpfaas

import (
	"context"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/host/workload"
)

// Main serves fn as a process behind a platform: on port 8080 of every interface,
// or at the address in PIPIT_LISTEN, configured by [faasenv.FromEnvironment].
//
// Every path calls the function, but for /_/health, which answers once the server
// listens; /_/ready, which answers 200 once the start hooks have succeeded; and /_/metrics.
//
// Main returns after SIGTERM or SIGINT, once the calls under way have finished. If
// the function cannot start, it prints why and exits with status 1.
func Main(fn *faas.Function) {
	workload.Main(func() (workload.Service, error) {
		instance, err := faasenv.NewInstance(fn)
		if err != nil {
			return workload.Service{}, err
		}
		return workload.Service{
			Name: fn.Name(), Kind: instance.Kind(), Start: instance.Start, Close: instance.Close, Tracer: instance.Tracer,
			Handle: func(ctx context.Context, rc *fasthttp.RequestCtx) { workload.Invoke(ctx, rc, instance.Instance) },
		}, nil
	})
}
