package faastest

import (
	"net/http"

	sdk "github.com/openfaas/templates-sdk/go-http"
	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/workload"
	"github.com/pipit-fn/pipit/runtime/internal/gohttp"
)

// adapter delivers a call through one adapter.
type adapter func(header http.Header, body []byte) answer

type answer struct {
	status   int
	body     []byte
	replayed bool
}

func httpHost(instance host.Instance) adapter {
	handle := workload.Handler(instance)
	return func(header http.Header, body []byte) answer {
		var rc fasthttp.RequestCtx
		rc.Request.Header.SetMethod(http.MethodPost)
		for name := range header {
			rc.Request.Header.Set(name, header.Get(name))
		}
		rc.Request.SetBody(body)
		handle(&rc)
		resp := &rc.Response
		return answer{resp.StatusCode(), resp.Body(), resp.Header.Peek(host.HeaderReplayed) != nil}
	}
}

func openFaaSHost(instance host.Instance) adapter {
	handle := gohttp.Adapt(instance)
	return func(header http.Header, body []byte) answer {
		resp, _ := handle(sdk.Request{Method: http.MethodPost, Header: header, Body: body}) // its error is always nil
		return answer{resp.StatusCode, resp.Body, resp.Header.Get(host.HeaderReplayed) != ""}
	}
}
