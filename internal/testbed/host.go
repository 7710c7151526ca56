package testbed

import (
	"net"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/workload"
)

// callTimeout leaves room for the slowest experiment on links that are not sped up.
const callTimeout = 10 * time.Minute

// host serves functions as an OpenFaaS gateway would, each from its first call on, and returns its address.
func (t *Testbed) host(env host.Env, functions []*faas.Function) (string, error) {
	type sandbox struct {
		handle fasthttp.RequestHandler
		start  func()
	}
	sandboxes := map[string]sandbox{}
	for _, f := range functions {
		sandboxes[f.Name()] = sandbox{workload.Handler(f.Instance(env)), sync.OnceFunc(func() { time.Sleep(t.ColdStart) })}
	}
	handle := func(rc *fasthttp.RequestCtx) {
		name, path, _ := strings.Cut(strings.TrimPrefix(string(rc.Path()), "/function/"), "/")
		if box, found := sandboxes[name]; !found {
			workload.Fail(rc, fasthttp.StatusNotFound, "no such function")
		} else if box.start(); path == "" { // any other is a warm-up
			box.handle(rc)
		}
	}
	return t.serve(func(l net.Listener) { _ = workload.Serve(t.ctx, l, handle, time.Second) })
}
