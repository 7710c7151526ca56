package main

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/process"
	"github.com/pipit-fn/pipit/internal/listen"
)

// The gateway has its defaults: windows of ten, and a publishing interval that follows from them.
const (
	gatewayConfig = `
broker: {url: "http://%s"}
machines:
  - entity: urn:ngsi-ld:Machine:counters
    type: Machine
    endpoint: opc.tcp://%s
    sensors:
`
	gatewaySensor = "      - {node: 'ns=2;s=sensor%d', attribute: sensor%[1]d, sampling: %s}\n"
)

// Telegraf is set up to spend least: it keeps its publishing interval of 100 ms, writes in
// batches and without tags, and collects garbage less often, which costs it memory.
// Its buffer holds two seconds of values, as the default would drop some.
const (
	telegrafGC     = "GOGC=300"
	telegrafConfig = `
[agent]
metric_buffer_limit = 200000
flush_interval = "1s"
omit_hostname = true
skip_processors_after_aggregators = true

[[outputs.file]]
files = [%q]
use_batch_format = true

[[inputs.opcua_listener]]
endpoint = "opc.tcp://%s"
security_policy = "None"
security_mode = "None"
timestamp = "source"
tagexclude = ["id"]
`
	telegrafSensor = `
[[inputs.opcua_listener.nodes]]
name = "sensor%d"
namespace = "2"
identifier_type = "s"
identifier = "sensor%[1]d"
monitoring_params = {sampling_interval = "%s", queue_size = 1000}
`
)

// client reads the counters, and delivers them to where they are counted.
type client struct {
	name string
	// start keeps its files in dir.
	start func(ctx context.Context, dir string, from counters) (*reading, error)
}

// reading is a client that runs.
type reading struct {
	*process.Running
	// mark notes how far its output has come. To count that may take long, so it is left until the end.
	mark func() (count func() counts)
	stop func()
}

func writeConfig(path, head, sensor string, period time.Duration) error {
	config := []byte(head)
	for i := range counterSensors {
		config = fmt.Appendf(config, sensor, i, period)
	}
	return os.WriteFile(path, config, 0o600)
}

// sink stands in for the broker: it counts what is upserted, and stores nothing.
type sink struct {
	tally
	address string
	// leave closes its port and its connections.
	leave func()
}

// open serves, at the same address each time.
func (s *sink) open(ctx context.Context) error {
	listener, err := listen.Open(listen.Options{Address: cmp.Or(s.address, "127.0.0.1:0")})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	var serving sync.WaitGroup
	s.address, s.leave = listener.Addr().String(), func() { cancel(); serving.Wait() }
	serving.Go(func() { _ = listen.Serve(ctx, listener, s) }) // a failure shows as values that do not arrive
	return nil
}

func (s *sink) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(r.Body); err != nil {
		listen.Fail(w, http.StatusServiceUnavailable, err.Error())
		return
	}
	s.addUpsert(body.Bytes())
	w.WriteHeader(http.StatusNoContent)
}

// startGateway opens the sink too.
func startGateway(ctx context.Context, pipit, dir string, from counters, to *sink) (*reading, error) {
	if err := to.open(ctx); err != nil {
		return nil, err
	}
	r, err := process.Server{Name: "pipit gateway", Ready: "/healthz", Command: func(ctx context.Context, address string) (*exec.Cmd, error) {
		path := filepath.Join(dir, "pipit.yaml")
		cmd := exec.CommandContext(ctx, pipit, "gateway", "--config", path, "--listen", address, "--data", dir)
		cmd.Env = []string{} // no token, and no HTTP proxy
		return cmd, writeConfig(path, fmt.Sprintf(gatewayConfig, to.address, from.Address), gatewaySensor, from.period)
	}}.Start(ctx)
	if err != nil {
		to.leave()
		return nil, err
	}
	return &reading{Running: r, stop: func() { r.Stop(); to.leave() }, mark: func() func() counts {
		now := to.read()
		return func() counts { return now }
	}}, nil
}

func gatewayClient(pipit string) client {
	return client{"pipit gateway", func(ctx context.Context, dir string, from counters) (*reading, error) {
		return startGateway(ctx, pipit, dir, from, new(sink))
	}}
}

func telegrafClient(ctx context.Context, program string) (client, error) {
	version, err := exec.CommandContext(ctx, program, "--version").Output()
	name, _, _ := bytes.Cut(version, []byte("("))
	return client{string(bytes.TrimSpace(name)), func(ctx context.Context, dir string, from counters) (*reading, error) {
		return startTelegraf(ctx, program, dir, from)
	}}, err
}

func startTelegraf(ctx context.Context, program, dir string, from counters) (*reading, error) {
	output, err := os.Create(filepath.Join(dir, "values"))
	if err != nil {
		return nil, err
	}
	r, err := process.Server{Name: "telegraf", Command: func(ctx context.Context, _ string) (*exec.Cmd, error) {
		path := filepath.Join(dir, "telegraf.conf")
		cmd := exec.CommandContext(ctx, program, "--config", path)
		cmd.Env = []string{telegrafGC}
		return cmd, writeConfig(path, fmt.Sprintf(telegrafConfig, output.Name(), from.Address), telegrafSensor, from.period)
	}}.Start(ctx)
	if err = errors.Join(err, output.Close()); err != nil {
		return nil, err
	}
	return &reading{Running: r, stop: r.Stop, mark: func() func() counts {
		info, err := os.Stat(output.Name())
		return func() counts {
			if err != nil {
				return counts{err: err}
			}
			return countLines(output.Name(), info.Size())
		}
	}}, nil
}

// countLines counts the whole lines in the first bytes of Telegraf's file.
func countLines(path string, size int64) counts {
	file, err := os.Open(path)
	if err != nil {
		return counts{err: err}
	}
	defer func() { _ = file.Close() }()
	var t tally
	for lines := bufio.NewReader(io.LimitReader(file, size)); ; {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, io.EOF) {
			return t.read()
		} else if err != nil {
			return counts{err: err}
		}
		t.addLine(line)
	}
}
