package main

import (
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/folder"
	"github.com/pipit-fn/pipit/internal/testkit"
)

const twoNodes = `{"edges": [{"latency": 10,
	"source": {"node_name": "plant", "node_ip": "127.0.0.11", "node_type": "Edge"},
	"target": {"node_name": "cloud", "node_ip": "127.0.0.12", "node_type": "Cloud"}}]}`

func startElect(t *testing.T, args ...string) *command {
	return start(t, append([]string{"elect", "--listen", "127.0.0.1:0"}, args...)...)
}

// oneSatellite is over the equator, at 84.7 degrees east at noon on 15 December 2024.
const oneSatellite = `SAT 1
1 90001U 24001A   24350.50000000  .00000000  00000+0  00000+0 0  999
2 90001   0.0000   0.0000 0000000   0.0000 349.4000 15.06000000    1`

func electURL(t *testing.T, args ...string) string {
	return "http://" + startElect(t, args...).address("starting the elect service")
}

// awaitGet waits until the status and body of an answer hold the text.
func awaitGet(t *testing.T, url, text string) {
	t.Helper()
	testkit.Await(t, url+" to answer "+text, func() bool { return strings.Contains(request(t, "GET", url, "", ""), text) })
}

func TestElectFollowsOrbits(t *testing.T) {
	t.Parallel()
	args := []string{
		"--orbits", file(t, "sky.tle", oneSatellite), "--sat-address", "{name}.invalid", "--node", "dish",
		"--sites", file(t, "sites.yaml", "- {Name: dish, Lat: 0, Lon: 84.7}"),
	}
	url := electURL(t, append(args, "--at", "2024-12-15T13:00:00+01:00")...)
	awaitGet(t, url+"/storage-node?destination=sat+1", "200 sat-1.invalid")
	if got := request(t, "GET", url+"/status", "", ""); strings.Contains(got, "stale") {
		t.Errorf("at the epoch: %s", got)
	}
	awaitGet(t, electURL(t, append(args, "--at", "2025-01-01")...)+"/status", "sky.tle is outdated")
}

func TestElectTakesThePrototypesEnvironment(t *testing.T) {
	upstream := startElect(t, "--topology", file(t, "topology.json", twoNodes), "--node", "plant")
	host, port, _ := net.SplitHostPort(upstream.address("starting the elect service"))
	for name, value := range map[string]string{"LOCAL_NODE_HOST": host, "NODE_INFO_PORT": port, "SKYLARK_ELECT_PORT": "0", "NODE_REFRESH_INTERVAL_SECS": "0.1"} {
		t.Setenv(name, value)
	}
	url := "http://" + start(t, "elect").address("starting the elect service")
	if got := request(t, "GET", url+"/status", "", ""); !strings.Contains(got, `"node":"plant","listed":true`) || strings.HasSuffix(url, ":8081") {
		t.Errorf("%s: %s", url, got)
	}
	_ = upstream.interrupt()
	awaitGet(t, url+"/status", `"stale":true`)
	awaitGet(t, url+"/storage-node", "200 127.0.0.12")

	for _, name := range []string{"NODE_REFRESH_INTERVAL", "SKYLARK_ELECT_PORT", "NODE_INFO_PORT"} {
		t.Setenv(name, "soon")
		if c := start(t, "elect").wait(1); !strings.Contains(c.stderr.String(), name+` is "soon"`) {
			t.Errorf("got %q", &c.stderr)
		}
	}
}

func TestElectAsksTheProxyWhatIsWarm(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"plant": ["filter"]}`) }))
	t.Cleanup(proxy.Close)
	for _, args := range [][]string{{"--proxy", proxy.URL}, {"--config", file(t, "pipit.yaml", "proxy: {url: '"+proxy.URL+"'}")}} {
		url := electURL(t, append(args, "--topology", file(t, "topology.json", twoNodes), "--node", "plant")...)
		awaitGet(t, url+"/storage-node?function=filter", "200 127.0.0.11")
	}
}

func TestElectMeasuresAClustersNodes(t *testing.T) {
	redis := testkit.Listen(t)
	defer func() { _ = redis.Close() }()
	api := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		rest := fmt.Sprintf(`"labels": {"pipit-redis-port": "%d"}}, "status": {"conditions": [{"type": "Ready", "status": "True"}],
			"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}]}`, redis.Addr().(*net.TCPAddr).Port)
		fmt.Fprintf(w, `{"kind": "NodeList", "items": [{"metadata": {"name": "plant", %s}, {"metadata": {"name": "cloud", %[1]s}]}`, rest)
	}))
	t.Cleanup(api.Close)
	host, port, _ := net.SplitHostPort(api.Listener.Addr().String())
	t.Setenv("KUBERNETES_SERVICE_HOST", host)
	t.Setenv("KUBERNETES_SERVICE_PORT", port)
	account := t.TempDir()
	testkit.Write(t, account, "token", "account", "ca.crt", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: api.Certificate().Raw})))
	url := electURL(t, "--kubernetes", "--service-account", account, "--node", "plant")
	awaitGet(t, url+"/storage-node?destination=cloud&policy=stateless", "200 "+redis.Addr().String())
	awaitGet(t, url+"/round-trips", `{"node":"plant","roundTrips":{"cloud":`)
}

func TestElectWaitsForItsNodeToBeListed(t *testing.T) {
	t.Parallel()
	topology := file(t, "topology.json", `{"edges": []}`)
	c := startElect(t, "--topology", topology, "--node", "plant")
	url := "http://" + c.address("starting the elect service")
	if got := request(t, "GET", url+"/healthz", "", ""); !strings.HasPrefix(got, "200") {
		t.Errorf("/healthz: %s", got)
	}
	if got := request(t, "GET", url+"/storage-node", "", ""); !strings.HasPrefix(got, "503") || !strings.Contains(got, "does not list this node") {
		t.Errorf("before it is listed: %s", got)
	}
	if err := folder.WriteFile(topology, []byte(twoNodes)); err != nil {
		t.Fatal(err)
	}
	c.stderr.Await(t, "electing on a new topology")
	if got := request(t, "GET", url+"/storage-node", "", ""); got != "200 127.0.0.12" {
		t.Errorf("once it is listed: %s", got)
	}
	_ = c.interrupt()
	c.wait(0)
}

func TestElectTakesItsTokenFromTheFileOrTheEnvironment(t *testing.T) {
	t.Setenv("PIPIT_TOKEN", "environment")
	for token, args := range map[string][]string{"environment": nil, "file": {"--config", file(t, "pipit.yaml", "token: file")}} {
		c := startElect(t, append(args, "--topology", file(t, "topology.json", twoNodes), "--node", "plant")...)
		url := "http://" + c.address("starting the elect service") + "/storage-node"
		if without, with := request(t, "GET", url, "", ""), request(t, "GET", url, token, ""); without[:3] != "401" || with[:3] != "200" {
			t.Errorf("%s: got %q without the token and %q with it", token, without, with)
		}
	}
}

func TestElectErrorsNameTheirCause(t *testing.T) {
	busy := testkit.Listen(t)
	defer func() { _ = busy.Close() }()
	good, sky := file(t, "topology.json", twoNodes), file(t, "sky.tle", oneSatellite)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for cause, args := range map[string][]string{
		"with --topology":                     {"--node", "plant"},
		"with --node":                         {"--topology", good, "--node", ""},
		"open missing.json":                   {"--topology", "missing.json", "--node", "plant"},
		"bad.json: line 1 is not valid":       {"--topology", file(t, "bad.json", "edges:"), "--node", "plant"},
		"no configuration at missing.yaml":    {"--topology", good, "--node", "plant", "--config", "missing.yaml"},
		"is busy":                             {"--topology", good, "--node", "plant", "--listen", busy.Addr().String()},
		"--topology and --orbits are both":    {"--topology", good, "--orbits", sky},
		"--sites goes with --orbits":          {"--topology", good, "--sites", "sites.yaml"},
		"--interval is 1ms":                   {"--topology", good, "--interval", "1ms"},
		"the URL of the proxy must look like": {"--topology", good, "--node", "plant", "--proxy", "proxy"},
		"the URL of NodeInfo must look like":  {"--node-info", "nodeinfo"},
		"--kubernetes is for a pod":           {"--kubernetes", "--node", "plant"},
		`--at is "noon"`:                      {"--orbits", sky, "--node", "plant", "--at", "noon"},
		"the range is 0":                      {"--orbits", sky, "--node", "plant", "--range", "0"},
		"topology.json: line 1":               {"--orbits", good, "--node", "plant"},
	} {
		if c := startElect(t, args...).wait(1); !strings.Contains(c.stderr.String(), cause) {
			t.Errorf("%q: got %q, want %q", args, &c.stderr, cause)
		}
	}
}
