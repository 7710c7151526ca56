// Package httpfaas serves a function over HTTP.
//
//	func main() { httpfaas.Main(celsius.Function) }
//
// Every path calls the function, but for /_/health, which answers once the server
// listens, and /_/ready, which answers 200 once the start hooks have succeeded.
package httpfaas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/faasenv"
)

// Main serves fn as a process behind a platform: on port 8080 of every interface,
// or at the address in PIPIT_LISTEN, configured by [faasenv.FromEnvironment]. It
// returns after SIGTERM or SIGINT, once the calls under way have finished. If the
// function cannot start, it prints why and exits with status 1.
func Main(fn *faas.Function) {
	if err := run(fn); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(fn *faas.Function) error {
	instance, closeEnv, err := faasenv.NewInstance(fn)
	if err != nil {
		return err
	}
	defer closeEnv()
	listener, err := net.Listen("tcp", cmp.Or(os.Getenv("PIPIT_LISTEN"), ":8080"))
	if err != nil {
		return err
	}
	slog.Info("listening", "function", fn.Name(), "address", listener.Addr().String())
	signalled, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, fail := context.WithCancel(signalled)
	defer fail()

	started := make(chan error, 1)
	go func() {
		err := instance.Start(ctx)
		if err != nil {
			fail()
		}
		started <- err
	}()
	err = Serve(ctx, listener, Handler(instance))
	if signalled.Err() != nil {
		return err
	}
	fail()
	return errors.Join(err, <-started)
}

// Handler serves calls and probes for an instance.
func Handler(instance *faas.Instance) fasthttp.RequestHandler {
	return func(rc *fasthttp.RequestCtx) {
		switch string(rc.Path()) {
		case "/_/health":
			rc.SetBodyString("OK")
		case "/_/ready":
			if !instance.Ready() {
				Fail(rc, fasthttp.StatusServiceUnavailable, "the function has not started")
				return
			}
			rc.SetBodyString("OK")
		default:
			invoke(rc, instance)
		}
	}
}

func invoke(rc *fasthttp.RequestCtx, instance *faas.Instance) {
	// Not rc as the context: fasthttp cancels that on shutdown, which would cut
	// short the calls that are being drained.
	resp := instance.Invoke(context.Background(), faas.Request{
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
