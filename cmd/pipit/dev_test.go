package main

import (
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/dev"
	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestCastingLineUntilCtrlC(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send a process an interrupt")
	}
	t.Parallel()
	c := &command{t: t}
	process := exec.CommandContext(t.Context(), os.Args[0], "dev", "--listen", "127.0.0.1:0", "--json")
	process.Env, process.Stdout, process.Stderr = append(os.Environ(), beMain+"=1", "PIPIT_TOKEN=secret"), &c.stdout, &c.stderr
	if err := process.Start(); err != nil {
		t.Fatal(err)
	}
	url := "http://" + c.address("Pipit is at")
	c.stderr.Await(t, "window 1 ")
	for _, r := range []struct{ method, path, token, body, want string }{
		{"POST", "/function/anomaly", "secret", `{"id":`, `400 {"error":"the input is not JSON`},
		{"POST", "/function/nothing", "secret", `{}`, `404 {"error":"no function is named nothing`},
		{"POST", "/ngsi-ld/v1/entities", "secret", `{"id":"no colon"}`, "400 "},
		{"POST", "/function/anomaly", "", `{}`, "401 "},
		{"POST", "/notify", "secret", `{}`, "401 "},
		{"GET", "/ngsi-ld/v1/subscriptions", "", "", "401 "},
		{"GET", "/status", "", "", "401 "},
		{"GET", "/readyz", "", "", "200 "},
		{"GET", "/status", "secret", "", `200 {"samples":`},
	} {
		if got := request(t, r.method, url+r.path, r.token, r.body); !strings.HasPrefix(got, r.want) {
			t.Errorf("%s %s: got %s, want %s", r.method, r.path, got, r.want)
		}
	}

	c.stderr.Await(t, "ALARM raised")
	c.stderr.Await(t, "ALARM cleared")
	if got := request(t, "GET", url+"/ngsi-ld/v1/entities?type=Alarm&options=keyValues", "secret", ""); !strings.Contains(got, `"source":"urn:ngsi-ld:Machine:caster-1"`) {
		t.Errorf("the broker's alarms: %s", got)
	}
	c.stderr.Await(t, "caster-1  halts")
	testkit.Await(t, "the halt's outcome in the broker", func() bool {
		return strings.Contains(request(t, "GET", url+"/ngsi-ld/v1/entities/urn:ngsi-ld:Machine:caster-1:alarm:command:halt:outcome", "secret", ""), `"status":"done"`)
	})
	if story := `(?s)ALARM cleared.*overheated melt.*ALARM raised.*goes to speed 1.2.*halts`; !regexp.MustCompile(story).MatchString(c.stderr.String()) {
		t.Errorf("the lasting fault did not first slow and then halt the caster:\n%s", &c.stderr)
	}
	if err := errors.Join(process.Process.Signal(os.Interrupt), process.Wait()); err != nil {
		t.Fatalf("%v\n%s", err, &c.stderr)
	}
	if s := c.summary(); s.Lost != 0 || s.Samples < 600 || s.Scored != s.Windows || s.Incidents[0].ClearedAt == nil || s.LatencyMs.P50 < 5 || outcomes(s) != "slow done, halt done" {
		t.Errorf("got %+v", s)
	}
}

func TestOthersFailedEventsDoNotCutTheEndShort(t *testing.T) {
	t.Parallel()
	c := startDev(t)
	const event = `{"subscriptionId":"urn:ngsi-ld:Subscription:pipit-dev-alarm","data":[{"id":"urn:x","type":"AnomalyResult"}]}`
	url := "http://" + c.address("Pipit is at")
	for range 5 {
		request(t, "POST", url+"/notify", "", event)
	}
	c.stderr.Await(t, "gave up on an event")
	c.stderr.Await(t, "window 2 ")
	c.stderr.Await(t, "simulated fault begins") // in the middle of a window
	_ = c.interrupt()
	if s := c.wait(0).summary(); s.Lost != 0 || s.Scored != s.Windows {
		t.Errorf("got %+v", s)
	}
}

func TestForEndsTheRun(t *testing.T) {
	t.Parallel()
	c := start(t, "dev", "--listen", "127.0.0.1:0", "--for", "1200ms").wait(0)
	if out := c.stdout.String(); !strings.HasPrefix(out, "Pipit is at http://") || !strings.Contains(out, "lost 0, alarms 0") {
		t.Errorf("got %s", out)
	}
}

func expectPump(t *testing.T, s dev.Summary) {
	t.Helper()
	if s.Samples != 703*3 || s.Windows != 71 || s.Scored != 70 || s.Unknown != 1 || s.Lost != 0 || s.Alarms != 1 {
		t.Fatalf("got %+v", s)
	}
	if i := s.Incidents[0]; *i.RaisedRow != 529 || i.ClearedRow == nil || *i.ClearedRow != 649 {
		t.Errorf("raised at row %d and cleared at %v, want 529 and 649", *i.RaisedRow, i.ClearedRow)
	}
}

func TestReplayAtAnySpeed(t *testing.T) {
	t.Parallel()
	for _, speed := range []string{"300", "1e9"} {
		expectPump(t, startDev(t, "--replay", pumpCSV(t), "--speed", speed).wait(0).summary())
	}
}

func TestReplayWithATrainedModel(t *testing.T) {
	t.Parallel()
	csv, model := pumpCSV(t), filepath.Join(t.TempDir(), "pump.onnx")
	if out := start(t, "anomaly", "train", csv, "--rows", "400", "--ignore", "valve", "--out", model).wait(0).stdout.String(); !strings.HasSuffix(out, "Flow_rate_l_s, strain\n") {
		t.Errorf("got %s", out)
	}
	config := file(t, "pipit.yaml", "functions: [{name: anomaly, settings: {model: '"+model+"'}}]")
	c := startDev(t, "--replay", csv, "--speed", "1000", "--config", config).wait(0)
	expectPump(t, c.summary())
	c.stderr.Await(t, "scoring with the configured model")
}

func TestReplayOfARealRecording(t *testing.T) {
	const path = "../../../shared/data/skab/valve1-14.csv"
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		t.Skip("the SKAB recordings are not beside the repository")
	}
	t.Parallel()
	s := wantReplayAsScored(t, path, score(t, path, train(t, path)))
	if s.Samples != 1139*8 || s.Lost != 0 || s.Scored != 114 || s.Alarms == 0 {
		t.Fatalf("got %+v", s)
	}
	if row := *s.Incidents[0].RaisedRow; row < 569 || row > 967 {
		t.Errorf("the alarm was raised at row %d, outside the labelled fault", row)
	}
}

// withBroker replays the pump through a configured Redis and a configured broker,
// whose nth upsert meets with mishap.
func withBroker(t *testing.T, mishap func(n int64, w http.ResponseWriter, serve func(http.ResponseWriter))) (*command, *miniredis.Miniredis) {
	embedded, upserts := broker.New(broker.Options{}), new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		serve := func(w http.ResponseWriter) { embedded.ServeHTTP(w, r) }
		if strings.HasSuffix(r.URL.Path, "/upsert") {
			mishap(upserts.Add(1), w, serve)
		} else {
			serve(w)
		}
	}))
	t.Cleanup(server.Close)
	redis := miniredis.RunT(t)
	config := file(t, "pipit.yaml", "broker: {url: '"+server.URL+"', tenant: plant}\nstate: {redis: 'redis://"+redis.Addr()+"'}")
	return startDev(t, "--replay", pumpCSV(t), "--speed", "1000", "--config", config), redis
}

func TestFailedAndRepeatedWritesHaveOneEffect(t *testing.T) {
	t.Parallel()
	c, redis := withBroker(t, func(n int64, w http.ResponseWriter, serve func(http.ResponseWriter)) {
		switch n % 23 {
		case 5: // written and notified, but the writer is told otherwise
			serve(httptest.NewRecorder())
			fallthrough
		case 17:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			serve(w)
		}
	})
	expectPump(t, c.wait(0).summary())
	if state := redis.HGet("pipit:v1:{anomaly/plant/urn:ngsi-ld:Machine:replay}:state", "version"); state != "71" {
		t.Errorf("71 windows changed the state %s times", state)
	}
}

func TestAWindowThatTheBrokerForgotIsFetched(t *testing.T) {
	t.Parallel()
	c, _ := withBroker(t, func(n int64, w http.ResponseWriter, serve func(http.ResponseWriter)) {
		if n == 1 { // acknowledged, and then forgotten
			w.WriteHeader(http.StatusNoContent)
			return
		}
		serve(w)
	})
	expectPump(t, c.wait(0).summary())
}

func TestAReplayThatNoTriggerTakesEndsAndSaysWhy(t *testing.T) {
	t.Parallel()
	csv := file(t, "long.csv", "flow\n"+strings.Repeat("1\n2\n", 600)) // more rows than may be on their way
	config := file(t, "pipit.yaml", "triggers: [{name: t, type: Machin, function: anomaly}]\nfunctions: [{name: alram}]")
	c := startDev(t, "--replay", csv, "--speed", "1e9", "--config", config).wait(1)
	if s := c.summary(); s.Samples != 1200 || s.Lost != 1200 {
		t.Errorf("got %+v", s)
	}
	c.stderr.Await(t, "no trigger calls anomaly")
	c.stderr.Await(t, "function=alram")
}

func TestATriggersWorkflowNeedsItsSteps(t *testing.T) {
	t.Parallel()
	config := file(t, "pipit.yaml", "triggers: [{name: t, type: Machine, workflow: w}]\nworkflows: [{name: w, steps: [mine]}]")
	startDev(t, "--config", config).wait(1).stderr.Await(t, "has a step that pipit dev does not run")
}

func TestAMachineThatIsOffIsAFailure(t *testing.T) {
	t.Parallel()
	c := startDev(t, "--for", "100ms", "--config", file(t, "pipit.yaml", casterYAML("127.0.0.1:0"))).wait(1)
	c.stderr.Await(t, "urn:ngsi-ld:Caster:real-1 gave no sample")
}

func TestConfiguredMachine(t *testing.T) {
	t.Parallel()
	endpoint := startDev(t).address("machine")
	c := startDev(t, "--config", file(t, "pipit.yaml", casterYAML(endpoint)+twoTriggers))
	c.stderr.Await(t, "real-1  window 3 ")
	if got := request(t, "POST", "http://"+c.address("Pipit is at")+"/notify", "", `{"data":`); !strings.Contains(got, "400 {\"error\":\"the notification is not JSON") {
		t.Errorf("a malformed notification got %s", got)
	}
	testkit.Await(t, "a later window", func() bool { return strings.Contains(c.stderr.String(), "window 5 ") })
	_ = c.interrupt()
	if s := c.wait(0).summary(); s.Lost != 0 || s.Samples == 0 || s.Scored < 3 {
		t.Errorf("got %+v", s)
	}
}

// twoTriggers deliver each window twice, and it must count once.
const twoTriggers = "triggers: [{name: a, type: Caster, function: anomaly}, {name: b, type: Caster, function: anomaly}]"

func casterYAML(endpoint string) string {
	return `
machines:
  - entity: urn:ngsi-ld:Caster:real-1
    type: Caster
    endpoint: opc.tcp://` + endpoint + `
    sensors:
      - {node: "ns=2;s=CastingSpeed", attribute: castingSpeed, sampling: 50ms}
      - {node: "ns=2;s=MetalTemperature", attribute: metalTemperature, sampling: 50ms}
      - {node: "ns=2;s=WaterTemperature", attribute: waterTemperature, sampling: 50ms}
      - {node: "ns=2;s=WaterFlow", attribute: waterFlow, sampling: 50ms}
`
}
