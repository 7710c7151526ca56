package main

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/host/workload"
	"github.com/pipit-fn/pipit/runtime/skylark"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

// hostFunction serves a function, and returns its URL.
func hostFunction(t *testing.T, fn *faas.Function, config faasenv.Config) string {
	env, closeEnv, err := config.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(closeEnv)
	listener := testkit.Listen(t)
	testkit.Run(t, func(ctx context.Context) error {
		return workload.Serve(ctx, listener, workload.Handler(fn.Instance(env)), time.Minute)
	})
	return listen.URL(listener)
}

// topologyAround returns a file in which the node plant has the Redis at an address, and cloud one of its own.
func topologyAround(t *testing.T, redis string) string {
	return file(t, "topology.json", strings.NewReplacer("127.0.0.11", redis, "127.0.0.12", miniredis.RunT(t).Addr()).Replace(twoNodes))
}

var relayStep = faas.Step("relay", func(_ context.Context, in []byte) ([]byte, error) { return in, nil })

func TestASiteRunsOnTLSBehindItsOwnCA(t *testing.T) {
	t.Parallel()
	cert := testkit.Certify(t, t.TempDir())
	shared := fmt.Sprintf("token: ${file:%s}\ntls: {caFile: '%s', certFile: '%[2]s', keyFile: '%s'}\n", file(t, "token", "site-token\n"), cert.CertFile, cert.KeyFile)
	config := file(t, "pipit.yaml", shared)
	get := func(url string) string {
		req, _ := http.NewRequest(http.MethodGet, url, nil)
		req.Header.Set("Authorization", "Bearer site-token")
		resp, err := (&http.Transport{TLSClientConfig: cert.Trust, DisableKeepAlives: true}).RoundTrip(req)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = resp.Body.Close() }()
		body, _ := io.ReadAll(resp.Body)
		return string(body)
	}

	// The broker is behind a proxy that wants a token and a key.
	orion, auth := broker.New(broker.Options{}), faasenv.BrokerAuth{TokenFile: file(t, "token", "broker-token"), Headers: map[string]string{"X-Api-Key": "key"}}
	front := httptest.NewUnstartedServer(listen.Guard("broker-token", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != "key" {
			t.Errorf("%s came without the key", r.URL)
		}
		r.Header.Del("Authorization")
		orion.ServeHTTP(w, r)
	})))
	pair, _ := tls.LoadX509KeyPair(cert.CertFile, cert.KeyFile)
	front.TLS = &tls.Config{Certificates: []tls.Certificate{pair}}
	front.StartTLS()
	t.Cleanup(front.Close)

	stack, devAddress := startService(t, "dev", shared)
	stack.stderr.Await(t, "window 1 ")
	start(t, "command", "--config", config, "--url", "https://"+devAddress, "--within", "30s", "urn:ngsi-ld:Machine:caster-1", "speed", "1.5").wait(0)

	redis := miniredis.RunT(t)
	_, electAddress := startService(t, "elect", shared, "--topology", topologyAround(t, redis.Addr()))
	narrow := strings.TrimSpace(start(t, "token", "elect", "--config", config).wait(0).stdout.String())
	env := faasenv.Config{
		BrokerURL: front.URL, BrokerAuth: auth, CAFile: cert.CertFile, RedisURL: "redis://" + redis.Addr(),
		Skylark: skylark.Config{Elect: "https://" + electAddress, Token: narrow},
	}
	type caster struct {
		Temperature float64 `ngsi:"metalTemperature"`
	}
	echo := faas.OnEntity("echo", func(_ context.Context, c caster) (caster, error) { return c, nil })
	last := faas.Step("last", func(_ context.Context, in []byte) ([]byte, error) { return in, nil })
	shared += casterYAML(stack.address("machine")) + fmt.Sprintf(`
broker: {url: '%s', auth: {tokenFile: '%s', headers: {X-Api-Key: key}}}
state: {redis: '%s', elect: '%s'}
triggers: [{name: watch, type: Caster, function: echo}]
providers: [{name: plant, kind: http, urls: {echo: '%s', relay: '%s', last: '%s'}}]
workflows: [{name: both, steps: [relay, last], tail: plant}]
`, front.URL, auth.TokenFile, env.RedisURL, env.Skylark.Elect, hostFunction(t, echo, env), hostFunction(t, relayStep, env), hostFunction(t, last, env))
	_, proxyAddress := startService(t, "proxy", shared)
	_, gatewayAddress := startService(t, "gateway", shared)
	// The emulated broker does not know the CA, so each window must be fetched from the gateway.
	_, bridgeAddress := startService(t, "bridge", shared+"proxy: {url: 'https://"+proxyAddress+"'}\nbridge: {gateways: ['https://"+gatewayAddress+"']}")
	testkit.Await(t, "a result in the broker", func() bool {
		w := httptest.NewRecorder()
		orion.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/ngsi-ld/v1/entities/urn:ngsi-ld:Caster:real-1:echo", nil))
		return w.Code == http.StatusOK
	})
	if status := get("https://" + bridgeAddress + "/status"); strings.Contains(status, `"fetched":0`) {
		t.Errorf("nothing came from the gateway: %s", status)
	}
	start(t, "letters", "list", "--config", config, "--url", "https://"+bridgeAddress).wait(0)

	// Elect has a second, which a loaded machine can miss. A run then has notes.
	testkit.Await(t, "a run for which Elect answered the proxy and the step", func() bool {
		start(t, "invoke", "both", "--workflow", "--data", "x", "--config", config, "--url", "https://"+proxyAddress).wait(0)
		var runs []proxy.Run
		_ = json.Unmarshal([]byte(get("https://"+proxyAddress+"/runs?workflow=both")), &runs)
		return len(runs) > 0 && len(runs[0].Steps) == 2 && len(runs[0].Steps[0].Notes)+len(runs[0].Steps[1].Notes) == 0
	})
	_, follower := startService(t, "elect", shared, "--node-info", "https://"+electAddress, "--proxy", "https://"+proxyAddress)
	testkit.Await(t, "another Elect's topology, with what the proxy finds warm", func() bool {
		return strings.Contains(get("https://"+follower+"/current-topology"), "relay")
	})

	start(t, "invoke", "echo", "--data", "{}", "--url", "https://"+proxyAddress).wait(1).stderr.Await(t, "certificate")
}
