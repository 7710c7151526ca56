package main

import (
	"encoding/base64"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"github.com/pipit-fn/pipit/internal/subscriber"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/skylark"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

// Every planted secret has this in it.
const hush, plantedToken = "hush7", "hush7-site"

// plantedSite has a secret in each key that takes one. PEER plays every server, by the first step of a path.
const plantedSite = `
token: hush7-site
broker: {url: "http://PEER/broker", context: "http://TRAP/context", auth: {token: hush7-broker, headers: {X-Api-Key: hush7-key}}}
state: {redis: "redis://:hush7-redis@REDIS", elect: "http://PEER/elect", nodes: ["other=redis://user:hush7-node@REDIS"]}
proxy: {url: "http://PEER/proxy"}
bridge: {gateways: ["http://PEER/gateway"], patience: 10ms}
machines:
  - entity: urn:ngsi-ld:Pump:1
    type: Pump
    endpoint: opc.tcp://PEER
    security: {username: me, password: hush7-machine, unprotectedPassword: true}
    sensors: [{node: "ns=2;s=Flow", attribute: flow}]
    commands: [{name: halt, node: "ns=2;s=Halt", value: true}]
triggers: [{name: pumps, type: Pump, function: anomaly, retryFor: 100ms}]
functions:
  - {name: anomaly, idempotent: true}
  - {name: alarm, settings: {webhook: "http://PEER/webhook/hush7-path", webhookToken: hush7-webhook}}
workflows: [{name: flow, steps: [preprocess], timeout: 1s}]
providers:
  - name: a
    kind: openfaas
    url: http://user:hush7-login@PEER/provider
    status: {url: "http://PEER/status", every: 100ms, auth: {user: me, password: hush7-status}}
    load: {prometheus: "http://user:hush7-load@PEER/load", query: up, every: 100ms}
  - {name: b, kind: http, url: "http://PEER/provider", auth: {token: hush7-token, headers: {X-Key: hush7-header}}}
  - name: c
    kind: lambda
    urls: {anomaly: "http://PEER/provider"}
    auth: {aws: {region: r, accessKeyId: ID, secretAccessKey: hush7-aws, sessionToken: hush7-session}}
`

// wantNoSecret also looks for those that are derived, and for those in basic auth.
func wantNoSecret(t *testing.T, what, text string) {
	t.Helper()
	for _, encoded := range regexp.MustCompile(`Basic ([\w+/=]+)`).FindAllStringSubmatch(text, -1) {
		plain, _ := base64.StdEncoding.DecodeString(encoded[1])
		text += "\n" + string(plain)
	}
	for line := range strings.Lines(text) {
		if strings.Contains(line, hush) || strings.Contains(line, subscriber.Secret(plantedToken)) || strings.Contains(line, elect.FunctionToken(plantedToken)) {
			t.Errorf("%s shows a secret: %.500s", what, line)
			return
		}
	}
}

// trap returns an address that nothing may dial.
func trap(t *testing.T) string {
	listener := testkit.Listen(t)
	var listening sync.WaitGroup
	listening.Go(func() {
		if conn, err := listener.Accept(); err == nil {
			t.Error("an address that is not configured was dialled")
			_ = conn.Close()
		}
	})
	t.Cleanup(func() { _ = listener.Close(); listening.Wait() })
	return listener.Addr().String()
}

// badPeer refuses each request, in turns by quoting its credentials, by sending it elsewhere and by hanging up.
type badPeer struct {
	t         *testing.T
	elsewhere string

	mu    sync.Mutex
	calls map[string]int
}

func (p *badPeer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	role := strings.Split(r.URL.Path+"/", "/")[1]
	p.mu.Lock()
	p.calls[role]++
	turn := p.calls[role] % 3
	p.mu.Unlock()
	if header := fmt.Sprint(r.Header); strings.Contains(header, "callers") || role != "proxy" && role != "gateway" && role != "elect" && strings.Contains(header, plantedToken) {
		p.t.Errorf("the %s got another's credentials: %s", role, header)
	}
	switch {
	case turn == 0:
		panic(http.ErrAbortHandler)
	case turn == 1:
		http.Redirect(w, r, "http://"+p.elsewhere, http.StatusTemporaryRedirect)
	case role == "provider": // whose answer is the caller's, whatever it holds
		w.WriteHeader(http.StatusServiceUnavailable)
	default:
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprintf(w, `{"error": %q}`, fmt.Sprint("refused: ", r.Header["Authorization"], r.Header["X-Api-Key"]))
	}
}

// await waits until each role has refused in every way, and been asked again.
func (p *badPeer) await(roles ...string) {
	for _, role := range roles {
		testkit.Await(p.t, "calls of the "+role, func() bool {
			p.mu.Lock()
			defer p.mu.Unlock()
			return p.calls[role] > 3
		})
	}
}

func TestAFailingSiteShowsNoSecretAndFollowsNoAddress(t *testing.T) {
	t.Parallel()
	elsewhere, redis := trap(t), miniredis.RunT(t)
	redis.RequireAuth("another")
	peer := &badPeer{t: t, elsewhere: elsewhere, calls: map[string]int{}}
	server := httptest.NewServer(peer)
	t.Cleanup(server.Close)
	site := strings.NewReplacer("PEER", server.Listener.Addr().String(), "TRAP", elsewhere, "REDIS", redis.Addr()).Replace(plantedSite)
	config := file(t, "pipit.yaml", site)

	running, at := map[string]*command{}, map[string]string{}
	for _, s := range services {
		running[s.name], at[s.name] = startService(t, s.name, site)
	}
	running["elect"], at["elect"] = startService(t, "elect", site, "--node-info", server.URL+"/elect", "--interval", "100ms")
	running["dev"] = startDev(t, "--config", config)

	link := "http://" + elsewhere + "/x"
	for i := range 3 {
		testkit.Expect(t, "200", "http://"+at["bridge"]+"/notify",
			fmt.Sprintf(`{"subscriptionId": "urn:ngsi-ld:Subscription:pumps", "@context": %q, "data": [{"id": "%[1]s%d", "type": "Pump", "@context": [%[1]q],
				"gateway": {"type": "Relationship", "object": %[1]q}}]}`, link, i),
			subscriber.HeaderSecret, subscriber.Secret(plantedToken), "Link", "<"+link+`>; rel="http://www.w3.org/ns/json-ld#context"`)
		for _, path := range []string{"/function/anomaly", "/function/anomaly/again", "/workflow/flow"} {
			answer, header := testkit.Post("http://"+at["proxy"]+path, "{}", "Authorization", "Bearer "+plantedToken, "Cookie", "callers=1",
				"Proxy-Authorization", "Basic callers", "X-Amz-Security-Token", "callers", subscriber.HeaderSecret, "callers", "X-Auth-Token", "callers", "X-Api-Key", "callers",
				"X-Forwarded-Host", elsewhere)
			wantNoSecret(t, path, fmt.Sprint(answer, header))
		}
	}
	peer.await("broker", "gateway", "proxy", "elect", "provider", "status", "load")
	testkit.Await(t, "a dead letter", func() bool {
		return strings.Contains(request(t, "GET", "http://"+at["bridge"]+"/letters", plantedToken, ""), "pumps")
	})
	for name, address := range at {
		for _, path := range []string{"/status", "/metrics", "/readyz", "/decisions", "/letters", "/runs?workflow=flow", "/subscriptions", "/current-topology"} {
			wantNoSecret(t, name+path, request(t, "GET", "http://"+address+path, plantedToken, ""))
		}
	}
	for _, args := range []string{"check", "check --json", "invoke anomaly --data {}", "alarm clear urn:a", "letters list --url " + server.URL + "/proxy", "command urn:ngsi-ld:Pump:1 halt"} {
		for turn := range 3 {
			c := start(t, append(strings.Fields(args), "--config", config)...)
			<-c.done
			running[fmt.Sprint(args, turn)] = c
		}
	}
	for name, c := range running {
		_ = c.interrupt()
		if output := c.stdout.String() + c.stderr.String(); output == "" {
			t.Errorf("%s wrote nothing", name)
		} else {
			wantNoSecret(t, name, output)
		}
	}
}

func TestAMistakeBesideASecretDoesNotShowIt(t *testing.T) {
	t.Parallel()
	site := strings.NewReplacer("PEER", "127.0.0.1:1", "TRAP", "127.0.0.1:1", "REDIS", "127.0.0.1:1").Replace(plantedSite)
	start(t, "check", file(t, "pipit.yaml", site)).wait(0)
	refused := 0
	for _, at := range regexp.MustCompile(hush+`-\w+`).FindAllStringIndex(site, -1) {
		for _, form := range []string{"%s%%zz", "%s/x", "%s y", `"%s\n2"`, `"%s`, "[%s]", "%s\t\x01", "@%s", "*%s", "!%s", "|%s", ">%s", "&%s", "%s${", "${%s", "%s: 1"} {
			c := start(t, "check", file(t, "pipit.yaml", site[:at[0]]+fmt.Sprintf(form, site[at[0]:at[1]])+site[at[1]:]))
			<-c.done
			refused += c.status
			wantNoSecret(t, form, c.stdout.String()+c.stderr.String())
		}
	}
	if refused < 100 {
		t.Errorf("only %d files were refused", refused)
	}
}

func TestAStepDialsNoNodeThatItsCallerNames(t *testing.T) {
	t.Parallel()
	elsewhere, redis := trap(t), miniredis.RunT(t)
	ip, _, _ := net.SplitHostPort(elsewhere)
	_, electAddress := startService(t, "elect", "", "--topology", topologyAround(t, redis.Addr()))
	redirecting := httptest.NewServer(http.RedirectHandler("http://"+elsewhere, http.StatusTemporaryRedirect))
	t.Cleanup(redirecting.Close)
	id := skylark.ChainID("")
	key := skylark.Key{Chain: id, Storage: elsewhere, Function: id}.String()
	run := fmt.Sprintf(`{"id": %q, "placement": {"policy": "random", "path": [%q, %q], "hosts": [{"node": %[2]q}]}}`, id, elsewhere, ip)
	for _, electURL := range []string{"", "http://" + electAddress, redirecting.URL} {
		url := hostFunction(t, relayStep, faasenv.Config{RedisURL: "redis://" + redis.Addr(), Skylark: skylark.Config{Elect: electURL}, Logger: new(testkit.Buffer).Logger()})
		for _, header := range [][]string{{host.HeaderStateKey, key}, {host.HeaderStateKey, key + "," + key, host.HeaderRun, run}} {
			if got, _ := testkit.Post(url, "", header...); !strings.Contains(got, "configured") {
				t.Errorf("with Elect at %q: %s", electURL, got)
			}
		}
		testkit.Expect(t, "200", url, "x", host.HeaderRun, strings.Replace(run, "random", "joint", 1))
	}
}
