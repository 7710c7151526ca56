package workload

import (
	"testing"

	"github.com/valyala/fasthttp"
)

func TestAServiceWithATokenShowsOnlyItsProbesWithoutIt(t *testing.T) {
	p := &process{Service: Service{Admit: func(rc *fasthttp.RequestCtx) bool {
		rc.SetStatusCode(fasthttp.StatusUnauthorized)
		return false
	}}}
	for path, want := range map[string]string{"/_/health": "OK", "/_/metrics": ""} {
		var rc fasthttp.RequestCtx
		rc.Request.SetRequestURI(path)
		if p.handle(t.Context(), &rc); string(rc.Response.Body()) != want {
			t.Errorf("%s shows %.100q", path, rc.Response.Body())
		}
	}
}
