// Package command turns NGSI-LD commands into OPC UA writes and method calls.
//
// Only the commands that a machine lists can be sent, with the values that they allow.
// None is sent twice, or after its deadline: the intent is on disk before anything is
// sent, and when in doubt, the command is not sent and its outcome says so. It is no
// safety function, as any part between the issuer and the machine can keep a command from running.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/internal/subscriber"
	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Machine is a machine and the commands that it takes.
type Machine struct {
	Entity   string
	Server   uaclient.Server
	Commands []Spec
}

// Config is what a service needs.
type Config struct {
	Machines []Machine
	Broker   *ngsild.Client
	// URL is where the broker reaches [Service.Handler]. Without it, commands are only polled for.
	URL, Token string
	// Data is the journal's own folder.
	Data   string
	Logger *slog.Logger
	// Tracer may be nil.
	Tracer *trace.Tracer
}

// Service runs the commands of a fixed set of machines.
type Service struct {
	config    Config
	secret    string
	machines  []*machine
	byEntity  map[string]*machine
	spool     *spool.Spool
	missed    signal
	pollEvery time.Duration
}

// New checks the configuration. It touches neither disk nor network.
func New(c Config) (*Service, error) {
	if c.Broker == nil {
		return nil, ngsild.ErrNoBroker
	}
	c.Logger = cmp.Or(c.Logger, slog.Default())
	s := &Service{config: c, secret: subscriber.Secret(c.Token), byEntity: map[string]*machine{}, missed: make(signal, 1), pollEvery: pollEvery}
	for _, m := range c.Machines {
		if err := cmp.Or(ngsild.CheckID(m.Entity), m.Server.Validate(), checkAll(m.Commands)); err != nil {
			return nil, fmt.Errorf("machine %s: %w", m.Entity, err)
		} else if s.byEntity[m.Entity] != nil {
			return nil, fmt.Errorf("two machines have the entity %s", m.Entity)
		}
		s.byEntity[m.Entity] = newMachine(m, c)
		s.machines = append(s.machines, s.byEntity[m.Entity])
	}
	return s, nil
}

// Open reads the journal. It must come before Run, and before Handler is served.
func (s *Service) Open() (err error) {
	const sizeForEach = 16 << 20 // several times what a machine's remembered commands can take
	s.spool, err = spool.Open(s.config.Data, spool.Options{Limits: spool.Limits{Size: sizeForEach * spool.Size(len(s.machines))}, Logger: s.config.Logger})
	if err != nil {
		return fmt.Errorf("the journal of commands: %w", err)
	}
	for _, m := range s.machines {
		if err := m.open(s.spool); err != nil {
			return errors.Join(fmt.Errorf("the journal of commands in %s: %w", s.config.Data, err), s.Close())
		}
	}
	for _, m := range s.machines {
		m.resume()
	}
	return nil
}

// Run serves commands until ctx ends. One in flight then has a second for its answer, and
// the outcomes another for the broker; what is left is taken up by the next start.
func (s *Service) Run(ctx context.Context) error {
	if s.config.URL == "" {
		s.config.Logger.Warn("commands are only polled for, which is slower; set gateway.url to where the broker reaches the gateway")
	}
	reporting, stopReporting := backoff.Linger(ctx, 2*grace)
	defer stopReporting()
	var running sync.WaitGroup
	for _, m := range s.machines {
		served, finish := context.WithCancel(reporting)
		running.Go(func() { m.serve(ctx); finish() })
		running.Go(func() { m.report(reporting, served) })
		if s.config.URL != "" {
			running.Go(func() { subscriber.Keep(ctx, s.config.Broker, s.subscription(m), m.logger, s.missed.raise, nil) })
		}
	}
	s.poll(ctx)
	running.Wait()
	return nil
}

// Close closes the journal, once Run has returned.
func (s *Service) Close() error {
	if s.spool == nil {
		return nil
	}
	return s.spool.Close()
}
