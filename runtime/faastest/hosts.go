package faastest

import (
	"net/http"

	sdk "github.com/openfaas/templates-sdk/go-http"
	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/httpfaas"
	"github.com/pipit-fn/pipit/runtime/openfaas"
)

// host delivers a call through one adapter.
type host func(header http.Header, body []byte) answer

type answer struct {
	status   int
	body     []byte
	replayed bool
}

func httpHost(instance *faas.Instance) host {
	handle := httpfaas.Handler(instance)
	return func(header http.Header, body []byte) answer {
		var rc fasthttp.RequestCtx
		rc.Request.Header.SetMethod(http.MethodPost)
		for name := range header {
			rc.Request.Header.Set(name, header.Get(name))
		}
		rc.Request.SetBody(body)
		handle(&rc)
		resp := &rc.Response
		return answer{resp.StatusCode(), resp.Body(), resp.Header.Peek(faas.HeaderReplayed) != nil}
	}
}

func openFaaSHost(instance *faas.Instance) host {
	handle := openfaas.Adapt(instance)
	return func(header http.Header, body []byte) answer {
		resp, _ := handle(sdk.Request{Method: http.MethodPost, Header: header, Body: body}) // its error is always nil
		return answer{resp.StatusCode, resp.Body, resp.Header.Get(faas.HeaderReplayed) != ""}
	}
}
