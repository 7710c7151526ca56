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
	resp := instance.Invoke(ctx, host.Request{Header: lookup(&rc.Request.Header), Body: rc.PostBody()})
	rc.SetStatusCode(resp.Status)
	rc.SetContentType(resp.ContentType)
	for name, value := range resp.Headers() {
		rc.Response.Header.SetCanonical([]byte(name), []byte(value))
	}
	rc.Response.SetBodyRaw(resp.Body)
}

// lookup finds headers by name. An instance asks for many that most calls lack, and
// their length rules those out much faster than fasthttp does.
func lookup(header *fasthttp.RequestHeader) func(name string) string {
	var present uint64
	for name := range header.All() {
		present |= 1 << (len(name) % 64)
	}
	lengths := present // never assigned again, so that the closure can hold a copy
	return func(name string) string {
		if lengths&(1<<(len(name)%64)) == 0 {
			return ""
		}
		return string(header.Peek(name))
	}
}
