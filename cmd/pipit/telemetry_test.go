package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/tracetest"
	"github.com/pipit-fn/pipit/internal/uaserver"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/httpfaas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// beFunction makes the test binary the function that it names.
const beFunction = "PIPIT_TEST_BE_FUNCTION"

func init() {
	switch os.Getenv(beFunction) {
	case "alarm":
		httpfaas.Main(alarm.New())
	case "doubt":
		httpfaas.Main(faas.OnEntity("doubt", doubt))
	default:
		return
	}
	os.Exit(0)
}

type doubted struct {
	Verdict   string    `ngsi:"verdict"`
	WindowEnd time.Time `ngsi:"windowEnd"`
}

// doubt finds every window anomalous.
func doubt(ctx context.Context, in ngsild.Entity) (doubted, error) {
	faas.Logger(ctx).Info("judging")
	return doubted{"anomalous", in.ObservedAt()}, nil
}

// observedSite is a process for each service and function, all with traces and JSON logs, whose machine is soon halted.
type observedSite struct {
	collector *tracetest.Collector
	url       map[string]string
	log       map[string]*testkit.Buffer
}

func newObservedSite(t *testing.T) *observedSite {
	s := &observedSite{collector: tracetest.New(t), url: map[string]string{}, log: map[string]*testkit.Buffer{}}
	for _, name := range []string{"doubt", "alarm", "proxy", "bridge", "gateway", "elect"} {
		s.url[name], s.log[name] = "http://"+testkit.FreeAddress(t), new(testkit.Buffer)
	}
	orion := httptest.NewServer(broker.New(broker.Options{}))
	t.Cleanup(orion.Close)
	redis := "redis://" + miniredis.RunT(t).Addr()
	config := file(t, "pipit.yaml", fmt.Sprintf(`
broker: {url: '%s'}
state: {redis: '%s'}
proxy: {url: '%s'}
gateway: {url: '%s'}
machines:
  - entity: urn:ngsi-ld:Press:1
    type: Press
    endpoint: opc.tcp://%s
    sensors: [{node: 'ns=2;s=Force', attribute: force, sampling: 20ms}]
    commands: [{name: halt, object: 'ns=2;s=Machine', method: 'ns=2;s=Halt', stops: true}]
triggers: [{name: presses, type: Press, function: doubt}, {name: findings, type: DoubtResult, function: alarm}]
providers: [{name: edge, kind: http, urls: {doubt: '%s', alarm: '%s'}}]
functions: [{name: doubt, idempotent: true}, {name: alarm, idempotent: true}]
workflows: [{name: report, steps: [alarm]}]
`, orion.URL, redis, s.url["proxy"], s.url["gateway"], startPress(t), s.url["doubt"], s.url["alarm"]))

	launch := func(name, probe, role string, args ...string) {
		address := strings.TrimPrefix(s.url[name], "http://")
		cmd := exec.Command(os.Args[0], append(args, "--listen", address)...)
		cmd.Env = slices.Concat(os.Environ(), s.collector.Env(), []string{
			role, "PIPIT_TOKEN=secret", "PIPIT_LOG_FORMAT=json", "PIPIT_LISTEN=" + address, "PIPIT_BROKER_URL=" + orion.URL, "PIPIT_STATE_REDIS=" + redis,
			"PIPIT_ALARM_ESCALATE=halt after 3", "PIPIT_ALARM_COMMAND_WITHIN=1m",
		})
		testkit.Start(t, cmd, s.log[name])
		testkit.Await(t, "the port of "+name, func() bool { _, header := testkit.Post(s.url[name]+probe, ""); return header != nil })
		awaitGet(t, s.url[name]+probe, "200 ")
	}
	for _, name := range []string{"doubt", "alarm"} {
		launch(name, "/_/ready", beFunction+"="+name)
	}
	launch("elect", "/readyz", beMain+"=1", "elect", "--topology", file(t, "topology.json", twoNodes), "--node", "plant")
	for _, name := range []string{"proxy", "bridge", "gateway"} {
		launch(name, "/readyz", beMain+"=1", name, "--config", config, "--data", t.TempDir())
	}
	return s
}

func startPress(t *testing.T) (address string) {
	server, listener := uaserver.New([]string{"Force"}), testkit.Listen(t)
	server.OnCall("Halt", 0, func([]float64) ([]float64, error) { return nil, nil })
	testkit.Run(t, func(ctx context.Context) error { return server.Serve(ctx, listener) })
	testkit.Run(t, func(ctx context.Context) error {
		for force := 0.0; server.Scan(ctx, time.Now(), []float64{force}) == nil && backoff.Sleep(ctx, 20*time.Millisecond); {
			force++
		}
		return nil
	})
	return listener.Addr().String()
}

func TestASiteCanBeObserved(t *testing.T) {
	t.Parallel()
	s := newObservedSite(t)
	sent := s.collector.Await("pipit-gateway: send to the machine")

	t.Run("one trace leads from a window to a command", func(t *testing.T) {
		var got []string
		for _, span := range s.collector.Ancestry(sent, "") {
			got = append(got, span.String())
		}
		want := []string{
			"pipit-gateway: store window",
			"pipit-bridge: deliver presses", "pipit-proxy: call doubt", "pipit-proxy: attempt edge", "doubt: serve doubt",
			"pipit-bridge: deliver findings", "pipit-proxy: call alarm", "pipit-proxy: attempt edge", "alarm: serve alarm",
			"pipit-gateway: command halt", "pipit-gateway: send to the machine",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
		if write := s.collector.Ancestry(s.collector.Await("pipit-gateway: write to the broker"), ""); len(write) != 2 || write[0].Values["pipit.seq"] != "1" {
			t.Errorf("the first write to the broker is under %v", write)
		}
	})

	t.Run("the logs are JSON, and name the trace", func(t *testing.T) {
		for _, name := range []string{"doubt", "gateway"} {
			s.log[name].Await(t, `"trace_id":"`+sent.Trace+`"`)
		}
		for name, log := range s.log {
			for line := range strings.Lines(log.String()) {
				if strings.HasSuffix(line, "\n") && !json.Valid([]byte(line)) {
					t.Errorf("%s wrote %s", name, line)
				}
			}
		}
	})

	t.Run("the monitoring files and the manual fit the metrics", func(t *testing.T) {
		found := series{}
		for name, url := range s.url {
			if name == "doubt" || name == "alarm" {
				found.add(t, request(t, "GET", url+"/_/metrics", "", ""))
				continue
			}
			if got := request(t, "GET", url+"/metrics", "", ""); !strings.HasPrefix(got, "401") {
				t.Errorf("without the token, the %s answers %.100s", name, got)
			}
			found.add(t, request(t, "GET", url+"/metrics", "secret", ""))
		}
		found.checkMonitoring(t)
		found.checkManual(t)
		got := request(t, "GET", s.url["gateway"]+"/metrics", "secret", "")
		if want := `pipit_gateway_connected{machine="urn:ngsi-ld:Press:1"} 1`; !strings.Contains(got, want) {
			t.Errorf("%s is not in:\n%s", want, got)
		}
	})
}

func TestLogFlags(t *testing.T) {
	t.Parallel()
	args := []string{"--topology", file(t, "topology.json", twoNodes), "--node", "plant"}
	startElect(t, append(args, "--log-format", "json")...).stderr.Await(t, `"level":"INFO","msg":"starting the elect service"`)
	if c := startElect(t, append(args, "--log-format", "json", "--listen", "nowhere")...).wait(1); !strings.Contains(c.stderr.String(), `"level":"ERROR","msg":"pipit failed"`) {
		t.Errorf("the failure is no line of the log: %s", c.stderr.String())
	}
	if c := startElect(t, append(args, "--log-format", "xml")...).wait(1); !strings.Contains(c.stderr.String(), "want text or json") {
		t.Errorf("got %s", &c.stderr)
	}
	c := startElect(t, append(args, "--log-level", "warn", "--node", "stranger")...)
	if c.stderr.Await(t, "does not list this node"); strings.Contains(c.stderr.String(), "INFO") {
		t.Errorf("got %s", &c.stderr)
	}
}

func TestElectIsNotReadyWithoutItsNode(t *testing.T) {
	t.Parallel()
	url := electURL(t, "--topology", file(t, "topology.json", twoNodes), "--node", "stranger")
	awaitGet(t, url+"/healthz", "200 ")
	awaitGet(t, url+"/readyz", "503 ")
	awaitGet(t, url+"/storage-node?destination=cloud", "503 ")
	awaitGet(t, url+"/metrics", `pipit_elect_requests_total{kind="election",outcome="failed"} 1`)
}
