package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/uaserver"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/host/workload"
)

// commandConfig has the publishing interval that the casting line's windows get by default.
const commandConfig = `
broker: {url: "http://%s"}
providers: [{name: edge, kind: openfaas, url: "http://%s", edge: true}]
functions: [{name: anomaly, idempotent: true}, {name: alarm, idempotent: true}]
triggers: [{name: windows, type: Machine, function: anomaly}, {name: findings, type: AnomalyResult, function: alarm}]
machines:
  - entity: urn:ngsi-ld:Machine:caster-1
    type: Machine
    endpoint: opc.tcp://%s
    publishing: 5ms
    commands: [{name: halt, object: "ns=2;s=Machine", method: "ns=2;s=Halt", stops: true}]
    sensors:
`

// commandPlant has the gateway, the bridge, the proxy and Redis as processes. The machine,
// the broker and the functions' host are in this one, where their times can be taken.
type commandPlant struct {
	plant
	trace     trace
	server    *uaserver.Server
	redisKind string
}

func (p *commandPlant) start(ctx context.Context) error {
	variables := []string{"castingSpeed", "metalTemperature", "waterTemperature", "waterFlow"}
	p.server = uaserver.New(variables)
	p.server.OnCall("Halt", 0, func([]float64) ([]float64, error) { p.trace.halted(); return nil, nil })
	machineAt, machineErr := p.serve(ctx, p.server.Serve)
	brokerAt, brokerErr := p.serve(ctx, p.serveBroker)
	redisAt, redisErr := p.startAnyRedis(ctx)
	if err := errors.Join(machineErr, brokerErr, redisErr); err != nil {
		return err
	}
	functionsAt, err := p.startFunctions(ctx, faasenv.Config{BrokerURL: "http://" + brokerAt, RedisURL: "redis://" + redisAt})
	if err != nil {
		return err
	}

	config := fmt.Appendf(nil, commandConfig, brokerAt, functionsAt, machineAt)
	for _, name := range variables {
		config = fmt.Appendf(config, "      - {node: %q, attribute: %s, sampling: %s}\n", uaserver.NodeID(name), name, commandPeriod)
	}
	return p.startServices(ctx, string(config))
}

func (p *commandPlant) serveBroker(ctx context.Context, listener net.Listener) error {
	embedded := broker.New(broker.Options{})
	return listen.Serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/upsert") {
			body, _ := io.ReadAll(r.Body) // the broker refuses one that is cut short
			p.trace.saw(atBroker, body)
			r.Body = io.NopCloser(bytes.NewReader(body))
		}
		embedded.ServeHTTP(w, r)
	}))
}

func (p *commandPlant) startFunctions(ctx context.Context, c faasenv.Config) (address string, _ error) {
	settings := map[string]string{"raiseAfter": "1", "clearAfter": "1", "escalate": "halt after 1"}
	c.Setting = func(_, name string) string { return settings[name] }
	c.Logger = slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	env, closeEnv, err := c.Open()
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, closeEnv)
	handlers := map[string]fasthttp.RequestHandler{}
	for _, fn := range []*faas.Function{anomaly.New(), alarm.New()} {
		handlers[fn.Name()] = workload.Handler(fn.Instance(env))
	}
	return p.serve(ctx, func(ctx context.Context, listener net.Listener) error {
		return workload.Serve(ctx, listener, func(rc *fasthttp.RequestCtx) {
			if name := strings.Trim(strings.TrimPrefix(string(rc.Path()), "/function"), "/"); handlers[name] != nil { // the rest are probes
				p.trace.saw(name, rc.PostBody())
				handlers[name](rc)
			}
		}, time.Second)
	})
}

func (p *commandPlant) startAnyRedis(ctx context.Context) (address string, _ error) {
	if _, err := exec.LookPath("redis-server"); err == nil {
		p.redisKind = "redis-server and an fsync for each of its writes"
		return p.startRedis(ctx)
	}
	p.redisKind = "miniredis, which stores nothing, as redis-server is not on PATH"
	embedded, err := miniredis.Run()
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, embedded.Close)
	return embedded.Addr(), nil
}
