package workload

import (
	"context"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host"
)

// Handler calls an instance with every request, for a server of your own.
func Handler(instance host.Instance) fasthttp.RequestHandler {
	// Not rc as the context: fasthttp cancels that on shutdown, which would cut
	// short the calls that are being drained.
	return func(rc *fasthttp.RequestCtx) { Invoke(context.Background(), rc, instance) }
}

// Invoke answers a request with a call of an instance.
func Invoke(ctx context.Context, rc *fasthttp.RequestCtx, instance host.Instance) {
	resp := instance.Invoke(ctx, host.Request{
		Header: func(name string) string { return string(rc.Request.Header.Peek(name)) },
		Body:   rc.PostBody(),
	})
	rc.SetStatusCode(resp.Status)
	rc.SetContentType(resp.ContentType)
	for name, value := range resp.Headers() {
		rc.Response.Header.Set(name, value)
	}
	rc.Response.SetBodyRaw(resp.Body)
}
