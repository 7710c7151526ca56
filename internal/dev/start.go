package dev

import (
	"context"
	"crypto/rand"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/anomalyfit"
	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/machine"
	"github.com/pipit-fn/pipit/internal/uaserver"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

// casterSeed is not the one that the built-in model was trained with.
const casterSeed = 2

// start brings the parts up, filling in s.Config with the embedded ones' addresses.
func (s *stack) start(ctx context.Context) error {
	front, err := listen.Open(s.Listen) // first, so that a busy port is reported at once
	if err != nil {
		return err
	}
	s.parts.finally(func() { _ = front.Close() }) // in case it is never served
	if s.data, err = os.MkdirTemp("", "pipit-dev-"); err != nil {
		return err
	}
	s.parts.finally(func() { _ = os.RemoveAll(s.data) })
	s.tracer = trace.Open("pipit-dev", os.Getenv, s.Logger)
	s.parts.finally(s.tracer.Close)
	s.Config.Functions = withPrebuilt(s.Config.Functions)
	if err := s.startMachine(); err != nil {
		return err
	}
	s.observer = newObserver(s.Live, s.Config.Machines, s.simulated, s.Replay.Path != "")
	s.lab = newLab(s.simulated, s.observer.tell)
	if err := s.openVerdicts(); err != nil {
		return err
	}
	embedded, err := s.startBroker()
	if err != nil {
		return err
	}
	if err := s.startRedis(); err != nil {
		return err
	}
	if err := s.startFunction(ctx); err != nil {
		return err
	}
	if err := s.startProviders(ctx); err != nil {
		return err
	}
	if err := s.startProxy(); err != nil {
		return err
	}

	client, err := s.Config.BrokerClient()
	if err != nil {
		return err
	}
	s.parts.finally(client.Close)
	gatewayAt, err := listen.Loopback()
	if err != nil {
		return err
	}
	s.parts.finally(func() { _ = gatewayAt.Close() }) // in case it is never served
	s.Config.Gateway.URL = listen.URL(gatewayAt)
	notified := front
	if embedded != nil && s.Listen.CertFile != "" { // the embedded broker would not trust the site's CA
		if notified, err = listen.Loopback(); err != nil {
			return err
		}
		s.parts.finally(func() { _ = notified.Close() })
	}
	if err := s.newBridge(client, listen.URL(notified)); err != nil {
		return err
	}
	// A trigger is owed every window only of an epoch that began after it.
	if err := s.newGateway(client, gatewayAt); err != nil {
		return err
	}
	if notified != front {
		s.parts.run(func(ctx context.Context) error { return listen.Serve(ctx, notified, s.bridge.Handler()) })
	}
	if err := s.connectConsole(); err != nil {
		return err
	}
	s.parts.run(func(ctx context.Context) error { return listen.Serve(ctx, front, s.frontDoor(embedded)) })
	s.parts.run(s.bridge.Run)
	if err := s.awaitSubscriptions(ctx); err != nil {
		return err
	}
	s.printAddresses(listen.URL(front), embedded != nil)
	s.stopGateway = s.parts.run(s.gateway.Run)
	return nil
}

func (s *stack) startMachine() (err error) {
	var m machine.Machine
	window := anomalyfit.Recent
	switch {
	case s.Replay.Path != "":
		if m, window, err = s.prepareReplay(); err != nil {
			return err
		}
	case len(s.Config.Machines) > 0:
		return nil
	default:
		m = machine.Caster(casterSeed)
	}
	configured := gateway.Machine{Entity: m.Entity, Type: "Machine", Window: window}
	var variables []string
	for _, sensor := range m.Sensors {
		variables = append(variables, sensor.Variable)
		configured.Sensors = append(configured.Sensors, gateway.Sensor{
			Node: uaserver.NodeID(sensor.Variable), Attribute: sensor.Attribute, Sampling: m.Period, Unit: sensor.Unit,
		})
	}
	s.simulated, s.server = &m, uaserver.New(variables)
	if m.Drive != nil {
		configured.Commands = s.connectDrive(m.Drive)
	}
	address, err := s.parts.serve(s.server.Serve)
	configured.Endpoint = "opc.tcp://" + address
	s.Config.Machines = []gateway.Machine{configured}
	return err
}

// startBroker returns the embedded broker, or nil if one is configured.
func (s *stack) startBroker() (http.Handler, error) {
	if s.Config.Broker.URL != "" {
		return nil, nil
	}
	// A millisecond in the store leaves concurrent upserts room to erase each other, as in Orion-LD.
	orion := broker.New(broker.Options{Logger: s.Logger, StoreLatency: time.Millisecond})
	embedded := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Authorization") // the broker would pass it on to every subscriber
		orion.ServeHTTP(w, r)
	})
	token := rand.Text() // its own port is for the stack alone
	address, err := s.parts.serve(func(ctx context.Context, l net.Listener) error {
		return listen.Serve(ctx, l, listen.Guard(token, embedded))
	})
	s.Config.Broker.URL, s.Config.Broker.Auth = "http://"+address, faasenv.BrokerAuth{Token: token}
	return embedded, err
}

func (s *stack) startRedis() error {
	if s.Config.State.Redis != "" {
		return nil
	}
	server := miniredis.NewMiniRedis()
	address := url.URL{Scheme: "redis"}
	if token := s.Config.Token; token != "" {
		server.RequireAuth(token)
		address.User = url.UserPassword("", token)
	}
	if err := server.StartAddr("127.0.0.1:0"); err != nil {
		return fmt.Errorf("starting the embedded Redis: %w", err)
	}
	address.Host = server.Addr()
	s.Config.State.Redis = address.String()
	s.parts.run(func(ctx context.Context) error {
		defer server.Close()
		for backoff.Sleep(ctx, time.Second) {
			server.FastForward(time.Second) // nothing expires unless its clock is moved
		}
		return nil
	})
	return nil
}

func (s *stack) startProxy() error {
	s.Config.Workflows, s.Config.State.State = s.workflows(), proxy.State{Redis: s.Config.State.Redis, TLS: s.Config.State.TLS}
	settings, err := s.Config.ProxyConfig(config.DefaultData, s.Logger)
	if err != nil {
		return err
	}
	settings.Tracer = s.tracer.Named("pipit-proxy")
	p, err := proxy.New(settings)
	if err != nil {
		return err
	}
	if err := s.newConsole(p); err != nil {
		return err
	}
	address, err := s.parts.serve(p.Serve)
	s.Config.Proxy.URL = "http://" + address
	return err
}
