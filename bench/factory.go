package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/process"
	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/builder"
	"github.com/pipit-fn/pipit/internal/machine"
	"github.com/pipit-fn/pipit/internal/uaserver"
)

// A call to a frozen provider fails over after two thirds of its timeout.
const factoryConfig = `
broker: {url: %q}
functions: [{name: anomaly, idempotent: true, timeout: 1500ms}, {name: alarm, idempotent: true, timeout: 1500ms}]
triggers: [{name: windows, type: Machine, function: anomaly}, {name: findings, type: AnomalyResult, function: alarm}]
`

// factoryPublishing is half a window. The default would make a message of each row.
const factoryPublishing = 250 * time.Millisecond

// factoryRows is the gateway's default length of a window.
const factoryRows = 10

var factoryParts = []string{"gateway", "broker", "bridge", "proxy"}

// factory is many casting lines, each with an OPC UA server in this process. All else is a
// process of its own: the services, the broker, Redis, and both functions on each of three providers.
type factory struct {
	plant
	providers      [3][]*sandbox
	kills, freezes int

	stopMachines context.CancelFunc
	playing      sync.WaitGroup
	// made is by entity, and may be read once the playing has ended.
	made map[string]*output
}

// output is a machine's scans, and the values in them that had changed.
type output struct{ rows, values int64 }

// withFactory starts one, and stops it after use.
func (b bench) withFactory(ctx context.Context, machines int, use func(context.Context, *factory) error) error {
	defer debug.SetGCPercent(debug.SetGCPercent(400)) // the machines share the cores with what is measured
	ctx, stop := context.WithCancel(ctx)
	f := &factory{plant: b.newPlant(fmt.Sprint("factory-", machines)), made: map[string]*output{}}
	defer func() { stop(); f.playing.Wait(); f.running.Wait() }()
	if err := f.start(ctx, machines); err != nil {
		return err
	}
	return use(ctx, f)
}

func (f *factory) start(ctx context.Context, machines int) error {
	if _, err := exec.LookPath("redis-server"); err != nil {
		return skipError("redis-server is not on PATH")
	}
	binary, err := f.compile(ctx, "./bench/servers/broker")
	if err != nil {
		return err
	}
	broker, brokerErr := f.launch(ctx, process.Server{Name: "broker", Ready: "/results", Command: func(ctx context.Context, address string) (*exec.Cmd, error) {
		return exec.CommandContext(ctx, binary, address), nil
	}})
	redisAt, redisErr := f.startRedis(ctx)
	if err := errors.Join(brokerErr, redisErr); err != nil {
		return err
	}
	providers, err := f.startProviders(ctx, "PIPIT_BROKER_URL="+broker.URL, "PIPIT_STATE_REDIS=redis://"+redisAt)
	if err != nil {
		return err
	}
	config := fmt.Sprintf(factoryConfig, broker.URL) + providers + "machines:\n"
	playing, stop := context.WithCancel(ctx)
	f.stopMachines = stop
	begin := make(chan struct{})
	for i := range machines {
		entry, err := f.addMachine(ctx, playing, i, machines, begin)
		if err != nil {
			return err
		}
		config += entry
	}
	defer close(begin)
	return f.startServices(ctx, config)
}

// addMachine returns its configuration. It plays from begin until playing ends, out of step with the others.
func (f *factory) addMachine(ctx, playing context.Context, i, of int, begin <-chan struct{}) (string, error) {
	caster, entity, made := machine.Caster(uint64(i)), fmt.Sprint("urn:ngsi-ld:Machine:caster-", i), new(output)
	f.made[entity] = made
	var variables []string
	var sensors string
	for _, s := range caster.Sensors {
		variables = append(variables, s.Variable)
		sensors += fmt.Sprintf("{node: %q, attribute: %s, sampling: %s},", uaserver.NodeID(s.Variable), s.Attribute, caster.Period)
	}
	server := uaserver.New(variables)
	address, err := f.serve(ctx, server.Serve)
	f.playing.Go(func() {
		select {
		case <-begin:
		case <-playing.Done():
		}
		if server.AwaitSubscriber(playing) != nil || !backoff.Sleep(playing, factoryRows*caster.Period*time.Duration(i)/time.Duration(of)) {
			return
		}
		last := make([]float64, len(variables))
		_ = caster.Play(playing, func(at time.Time, scan machine.Scan) error { // a failure shows as missing values
			for n, value := range scan.Values {
				if value != last[n] {
					made.values++
				}
			}
			last, made.rows = scan.Values, made.rows+1
			return server.Scan(ctx, at, scan.Values)
		})
		_ = server.AwaitDelivery(ctx)
	})
	return fmt.Sprintf("- {entity: '%s', type: Machine, publishing: %s, endpoint: 'opc.tcp://%s', sensors: [%s]}\n", entity, factoryPublishing, address, sensors), err
}

// startProviders returns their configuration.
func (f *factory) startProviders(ctx context.Context, env ...string) (string, error) {
	urls := make([]string, len(f.providers))
	for _, name := range []string{"anomaly", "alarm"} {
		binary := filepath.Join(f.dir, name)
		function, err := builder.Open(ctx, name)
		if err != nil {
			return "", err
		}
		_, err = function.Compile(ctx, target, binary)
		if function.Close(); err != nil {
			return "", err
		}
		for i := range f.providers {
			s := &sandbox{server: process.Server{Name: name, Ready: "/_/ready", Command: func(ctx context.Context, address string) (*exec.Cmd, error) {
				cmd := exec.CommandContext(ctx, binary)
				cmd.Env = append([]string{"PIPIT_LISTEN=" + address}, env...)
				return cmd, nil
			}}}
			if s.Running, err = s.server.Start(ctx); err != nil {
				return "", err
			}
			f.providers[i], urls[i] = append(f.providers[i], s), urls[i]+fmt.Sprintf("%s: %q,", name, s.URL)
		}
	}
	config := "providers:\n"
	for i, own := range urls {
		config += fmt.Sprintf("- {name: provider-%d, kind: http, urls: {%s}}\n", i, own)
	}
	return config, nil
}
