// Package dev runs the whole of Pipit in one process, over the real protocols on
// loopback: a simulated machine, the gateway, a broker, the bridge, the proxy,
// three emulated providers with the real functions, and Redis.
package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/builder"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/console"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/machine"
	"github.com/pipit-fn/pipit/internal/recording"
	"github.com/pipit-fn/pipit/internal/uaserver"
	"github.com/pipit-fn/pipit/runtime/host/trace"
)

// patience is how long the stack waits for a part that makes no progress.
const patience = 10 * time.Second

// Options describe a run.
type Options struct {
	// Config's broker, Redis and machines replace the embedded ones.
	Config config.Config
	Listen listen.Options
	// ConsoleHosts are further names by which browsers reach the console.
	ConsoleHosts []string
	Replay       Replay
	// Function, if set, runs beside the prebuilt ones, or in place of the one with its name.
	Function *builder.Function
	// Verdicts, if set, is a file that gets a line of JSON for each window.
	Verdicts string
	// For ends the run after a time. Without it, only ctx or the replay's end does.
	For time.Duration
	// Live gets the addresses, and then a line for each score and alarm.
	Live io.Writer
	// Log gets the compiler's and Function's own output.
	Log    io.Writer
	Logger *slog.Logger
}

// stack is the running parts.
type stack struct {
	Options
	tracer *trace.Tracer
	parts  *parts
	// data is a temporary folder for what the services store, and for a replay's model.
	data     string
	observer *observer
	console  *console.Console
	lab      *lab
	// workbench is nil without a Function.
	workbench *workbench

	// simulated is nil when the machines are real.
	simulated *machine.Machine
	server    *uaserver.Server
	// replayed is nil unless that machine plays a recording.
	replayed *recording.Recording

	gateway     *gateway.Gateway
	stopGateway func()
	bridge      *bridge.Bridge
}

// Run runs the stack until ctx ends, the time is up or the replay is over. It then
// lets what the machine has produced pass through, and sums the run up. The
// summary is nil if the stack did not start.
func Run(ctx context.Context, options Options) (*Summary, error) {
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	s := &stack{Options: options, parts: &parts{failed: fail}}
	if err := s.start(ctx); err != nil {
		if ctx.Err() != nil { // interrupted, or a part has failed, which stop reports
			err = nil
		}
		return nil, errors.Join(err, s.parts.stop())
	}
	s.play(ctx)
	s.lab.repair()
	s.settle()
	err := errors.Join(s.parts.stop(), s.silent())
	return new(s.summary(true)), err
}

// play runs the simulated machine, or waits while the real ones run.
func (s *stack) play(ctx context.Context) {
	if s.For > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, s.For)
		defer cancel()
	}
	if s.simulated == nil {
		<-ctx.Done()
		return
	}
	if s.server.AwaitSubscriber(ctx) != nil {
		return
	}
	defer s.parts.run(s.writeOffLosses)()
	fault := ""
	_ = s.simulated.Play(ctx, func(at time.Time, scan machine.Scan) error { // it fails only when ctx ends
		if scan.Fault != fault {
			s.observer.fault(at, fault, scan.Fault)
			fault = scan.Fault
		}
		if scan.News != "" {
			s.observer.moved(at, s.simulated.Entity, scan.News)
		}
		s.lab.distort(scan.Values)
		if err := s.observer.ledger.produce(ctx, at, scan.Values); err != nil {
			return err
		}
		return s.server.Scan(context.WithoutCancel(ctx), at, scan.Values)
	})
}

func (s *stack) awaitSubscriptions(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	select {
	case <-s.bridge.Subscribed():
		return nil
	case <-waiting.Done():
		return fmt.Errorf("the broker at %s has not accepted the bridge's subscriptions", redacted(s.Config.Broker.URL))
	}
}
