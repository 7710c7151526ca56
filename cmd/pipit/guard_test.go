package main

import (
	"go/scanner"
	"go/token"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

// openRoutes are all that answer a stranger, by service. Each must reveal and change nothing, and be in docs/security.md.
var openRoutes = map[string][]string{
	"gateway": {"/healthz", "/readyz"},
	"bridge":  {"/healthz", "/readyz"},
	"proxy":   {"/healthz", "/readyz"},
	"elect":   {"/healthz", "/readyz"},
	"dev":     {"/healthz", "/readyz", "/", "/console/", "/console/x"}, // the console's files; its own tests cover its API
}

// pathsInSource returns every string of the services' code that could be a route, so that a new one is tried unasked.
func pathsInSource(t *testing.T) []string {
	route, wildcard := regexp.MustCompile(`^(?:[A-Z]+ )?(/[\w./{}$-]*)$`), regexp.MustCompile(`\{[^}]*\}`)
	found, module := map[string]bool{}, os.DirFS("../..")
	for _, dir := range []string{"cmd", "internal", "gateway", "broker-bridge", "scheduler-proxy"} {
		err := fs.WalkDir(module, dir, func(name string, _ fs.DirEntry, err error) error {
			if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
				return err
			}
			source, err := fs.ReadFile(module, name)
			var s scanner.Scanner
			s.Init(token.NewFileSet().AddFile(name, -1, len(source)), source, nil, 0)
			for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
				text, _ := strconv.Unquote(literal)
				if match := route.FindStringSubmatch(text); match != nil {
					path := wildcard.ReplaceAllString(strings.TrimSuffix(match[1], "{$}"), "x")
					found[path], found[strings.TrimSuffix(path, "/")+"/x"] = true, true
				}
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for _, known := range []string{"/letters/x/replay", "/commands/notify", "/function/x", "/storage-node", "/ngsi-ld/x"} {
		if !found[known] {
			t.Fatalf("the search missed %s", known)
		}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(path string) bool { return strings.Contains(path, "//") || strings.Contains(path+"/", "./") })
}

// startService runs a service on a free port, and returns its host and port.
func startService(t *testing.T, name, config string, args ...string) (*command, string) {
	args = append([]string{name, "--listen", "127.0.0.1:0", "--config", file(t, "pipit.yaml", config)}, args...)
	switch name {
	case "dev":
		c := start(t, append(args, "--json")...)
		return c, c.address("Pipit is at")
	case "elect":
		args = append(args, "--node", "plant")
	default:
		args = append(args, "--data", t.TempDir())
	}
	c := start(t, args...)
	return c, c.address("starting the " + name)
}

// startEveryService returns the address of each, with every route that it can have.
func startEveryService(t *testing.T, shared string) map[string]string {
	orion, elsewhere := httptest.NewServer(broker.New(broker.Options{})), httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(orion.Close)
	t.Cleanup(elsewhere.Close)
	site := shared + strings.NewReplacer("BROKER", orion.URL, "ELSEWHERE", elsewhere.Listener.Addr().String()).Replace(`
broker: {url: BROKER}
proxy: {url: "http://ELSEWHERE"}
machines:
  - entity: urn:ngsi-ld:Pump:1
    type: Pump
    endpoint: opc.tcp://ELSEWHERE
    sensors: [{node: "ns=2;s=Flow", attribute: flow}]
    commands: [{name: halt, node: "ns=2;s=Halt", value: true}]
triggers: [{name: pumps, type: Pump, function: anomaly}]
providers: [{name: edge, kind: http, url: "http://ELSEWHERE"}]
`)
	addresses := map[string]string{}
	for _, s := range services {
		_, addresses[s.name] = startService(t, s.name, site)
	}
	_, addresses["elect"] = startService(t, "elect", site, "--topology", file(t, "topology.json", twoNodes))
	_, addresses["dev"] = startService(t, "dev", shared)
	return addresses
}

func TestEveryRouteIsGuarded(t *testing.T) {
	t.Parallel()
	type stranger struct {
		header, value string
		want          int
		// alsoOpens are the routes that it is meant for.
		alsoOpens []string
	}
	const siteToken = "the-sites-token"
	paths := pathsInSource(t)
	for config, strangers := range map[string][]stranger{
		"token: " + siteToken: {
			{"Accept", "*/*", http.StatusUnauthorized, nil},
			{"Authorization", "Bearer " + elect.FunctionToken(siteToken), http.StatusUnauthorized, []string{"elect GET /storage-node", "elect GET /node"}},
		},
		"# no token": {
			{"Host", "page.example", http.StatusForbidden, nil},
			{"Origin", "http://page.example", http.StatusForbidden, nil},
			{"Sec-Fetch-Site", "cross-site", http.StatusForbidden, nil},
		},
	} {
		t.Run(config, func(t *testing.T) {
			transport := new(http.Transport)
			defer transport.CloseIdleConnections()
			for name, address := range startEveryService(t, config) {
				for _, path := range paths {
					for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
						for _, s := range strangers {
							req, _ := http.NewRequest(method, "http://"+address+path, nil)
							req.Header.Set("Content-Type", "application/json")
							req.Header.Set(s.header, s.value)
							req.Host = req.Header.Get("Host")
							resp, err := transport.RoundTrip(req)
							if err != nil {
								t.Fatal(err)
							}
							_, _ = io.Copy(io.Discard, resp.Body)
							_ = resp.Body.Close()
							route := name + " " + method + " " + path
							if refused := resp.StatusCode == s.want; !slices.Contains(openRoutes[name], path) && refused == slices.Contains(s.alsoOpens, route) {
								t.Errorf("%s with %s: %s answers %d", route, s.header, s.value, resp.StatusCode)
							}
						}
					}
				}
			}
		})
	}
}

func TestServicesRefuseWhatIsPastTheirLimits(t *testing.T) {
	t.Parallel()
	at := startEveryService(t, "")
	_, small := startService(t, "proxy", "proxy: {maxBody: 1MiB}\nproviders: [{name: edge, kind: http, url: 'http://"+at["elect"]+"'}]")
	deep, long := strings.Repeat("[", 1<<20), strings.Repeat(" ", 16<<20+1)
	for _, c := range [][3]string{
		{small + "/function/f", long, `413 {"error":"the body is over 1 MiB"`},
		{at["bridge"] + "/notify", long, `413 {"error":"the notification is over 16 MiB"`},
		{at["bridge"] + "/notify", `{"subscriptionId": "s", "data": [` + strings.Repeat("0,", 100_000) + "0]}", `413 {"error":"the notification has over 100000 entities"`},
		{at["bridge"] + "/notify", deep, `400 {"error":"the notification is not JSON: invalid character '[' exceeded max depth`},
		{at["gateway"] + "/commands/notify", deep, `400 {"error":"the notification is not JSON`},
		{at["gateway"] + "/subscriptions", deep, `400 {"error":"the subscription is not JSON`},
		{at["dev"] + "/function/anomaly", deep, "400"},
		{at["dev"] + "/ngsi-ld/v1/entities", deep[:1<<19], "400"},
	} {
		testkit.Expect(t, c[2], "http://"+c[0], c[1], "Content-Type", "application/json")
	}
	start(t, "check", file(t, "pipit.yaml", "x-deep: "+deep[:1<<12])).wait(1).stderr.Await(t, "nests deeper than 100")
}
