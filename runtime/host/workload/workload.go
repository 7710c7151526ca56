// Package workload is the process that a platform runs. It meets OpenFaaS's
// workload contract without a watchdog, and it is the child of the Nuclio shim and
// of pipit dev. Hosts use it; handlers do not.
package workload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/frames"
	"github.com/pipit-fn/pipit/runtime/host/logs"
	"github.com/pipit-fn/pipit/runtime/host/trace"
)

// The headers with which /_/ready says what it serves. It gives the longest call
// in [host.HeaderTimeout].
const (
	HeaderName = "X-Pipit-Function"
	HeaderKind = "X-Pipit-Kind"
)

// Service is what a process serves.
type Service struct {
	Name string
	Kind host.Kind
	// Start, if set, gates readiness. Calls are not held back for it.
	Start func(context.Context) error
	// Handle serves every path but the probes' and /_/metrics. The context ends if the caller hangs up.
	Handle func(context.Context, *fasthttp.RequestCtx)
	// Admit is as for a [Server], and also guards /_/metrics.
	Admit func(*fasthttp.RequestCtx) bool
	// Close, if set, runs after the last call.
	Close func()
	// Tracer, if set, has its spans counted in the metrics.
	Tracer *trace.Tracer
}

// Main serves what open returns, as the environment says. It returns after SIGTERM
// or SIGINT, once the calls under way have finished. If the service cannot start,
// it prints why and exits with status 1.
func Main(open func() (Service, error)) {
	if err := run(open); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(open func() (Service, error)) error {
	set, err := readSettings()
	if err = errors.Join(err, logs.SetDefault()); err != nil {
		return err
	}
	ctx, stop := untilStopped(set.supervised)
	defer stop()
	service, err := open()
	if err != nil {
		return err
	}
	if service.Close != nil {
		defer service.Close()
	}
	p := &process{Service: service, settings: set}
	if set.address == frames.FramesAddress {
		return p.run(ctx, p.serveFrames)
	} else if strings.HasPrefix(set.address, "frames-") {
		return errors.New("the shim is from a later pipit than the function's runtime; run pipit update, and build again")
	}
	network, address := "tcp", set.address
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		network, address = "unix", path
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	if !set.supervised {
		slog.Info("listening", "function", service.Name, "address", listener.Addr().String())
	}
	return p.run(ctx, func(ctx context.Context) error { return p.serveHTTP(ctx, listener) })
}

func untilStopped(supervised bool) (context.Context, func()) {
	if !supervised {
		return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	}
	// A terminal's Ctrl-C is for the supervisor, and its log may close before we do.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
		time.Sleep(time.Second) // nobody is left to take an answer
		os.Exit(1)
	}()
	return ctx, stop
}
