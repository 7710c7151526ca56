package main

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/internal/uapeer"
	"github.com/pipit-fn/pipit/internal/uaserver"
)

func (c *command) wantSaid(text string) *command {
	c.t.Helper()
	if !strings.Contains(c.stderr.String(), text) {
		c.t.Fatalf("got %q, want %q", &c.stderr, text)
	}
	return c
}

// It takes the steps of docs/opcua.md.
func TestPeersAreBrowsedIntoAWorkingGateway(t *testing.T) {
	t.Parallel()
	for _, kind := range uapeer.Kinds {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			peer, data := uapeer.ForTest(t, kind, uapeer.Options{}), t.TempDir()
			args := []string{"browse", "opc.tcp://" + peer.Address, "--data", data, "--timeout", "30s"}
			runPasted(t, start(t, args...).wait(0).stdout.String(), data)

			password := file(t, "password", "guesswork")
			args = append(args, "--username", uapeer.Username, "--password-file", password)
			unknown := start(t, args...).wait(1).wantSaid("is not trusted").stderr.String()
			args = append(args, strings.Fields(regexp.MustCompile(`--server-fingerprint \w+`).FindString(unknown))...)
			own := filepath.Join(data, "gateway", "opcua", "certificate.der")
			start(t, args...).wait(1).wantSaid("trust list holds the client certificate " + own)
			if err := peer.Trust(own); err != nil {
				t.Fatal(err)
			}
			start(t, args...).wait(1).wantSaid("check the username and password")
			testkit.Write(t, "", password, uapeer.Password+"\n")
			pasted := start(t, args...).wait(0).stdout.String()
			if !strings.Contains(pasted, "serverFingerprint: ") || !strings.Contains(pasted, "passwordFile: ") {
				t.Errorf("the security is missing from:\n%s", pasted)
			}
			runPasted(t, pasted, data)
		})
	}
}

// runPasted wants a gateway to bring all of a peer's variables to the broker.
func runPasted(t *testing.T, machines, data string) {
	t.Helper()
	orion := httptest.NewServer(broker.New(broker.Options{}))
	defer orion.Close()
	path := file(t, "pipit.yaml", "broker: {url: '"+orion.URL+"'}\n"+machines)
	start(t, "check", "--service", "gateway", path).wait(0)
	c := start(t, "gateway", "--config", path, "--data", data, "--listen", "127.0.0.1:0")
	url := "http://" + c.address("starting the gateway")
	var status gateway.Status
	variables := int64(len(uapeer.Variables()) + len([]string{"Uncertain", "Temperature"}))
	testkit.Await(t, "every variable, and only the uncertain one bad", func() bool {
		status = gateway.Status{}
		if err := json.Unmarshal([]byte(strings.TrimPrefix(request(t, "GET", url+"/status", "", ""), "200 ")), &status); err != nil {
			t.Fatal(err)
		}
		m := status.Machines[0]
		return m.Samples == variables && m.Written > 0 && len(m.BadSensors) == 1 && m.BadSensors["uncertain"] != ""
	})
	_ = c.interrupt()
	c.wait(0)
	entity := request(t, "GET", orion.URL+"/ngsi-ld/v1/entities/"+status.Machines[0].Entity, "", "")
	if !strings.Contains(entity, "294.15") || !strings.Contains(entity, `"unitCode":"KEL"`) || !strings.Contains(entity, "Störung") {
		t.Errorf("the broker has %s", entity)
	}
}

func serveVariables(t *testing.T, names []string) (endpoint string) {
	server, listener := uaserver.New(names), testkit.Listen(t)
	testkit.Run(t, func(ctx context.Context) error { return server.Serve(ctx, listener) })
	return "opc.tcp://" + listener.Addr().String()
}

func TestWhateverAServerCallsItsVariablesCanBePasted(t *testing.T) {
	t.Parallel()
	names := []string{
		"id", "type", "location", "windowStamp", "null", "123", "°C", "温度", "a b", "a_b", "A-B", "aB_1", "it's", `"DB"."x"`, "tab\tand\nline",
		"${HOME}", "$${HOME}", "${", "x}, {node: i=1", "# no", "back\\slash\u0085", " ", strings.Repeat("long", 100),
	}
	for len(names) <= sensorsPerMachine {
		names = append(names, "Tag"+strconv.Itoa(len(names)))
	}
	pasted := start(t, "browse", serveVariables(t, names), "--limit", "6000", "--timeout", "30s").wait(0).stdout.String()
	path := file(t, "pipit.yaml", "broker: {url: 'http://127.0.0.1:1026'}\n"+pasted)
	start(t, "check", "--service", "gateway", path).wait(0)
	c, err := config.Load(path, "machines")
	if err != nil || len(c.Machines) != 2 {
		t.Fatalf("got %d machines, %v", len(c.Machines), err)
	}
	sensors := slices.Concat(c.Machines[0].Sensors, c.Machines[1].Sensors)
	for i, name := range names {
		if sensors[i].Node != "nsu=urn:pipit:machine;s="+name {
			t.Errorf("%q is read back as %q", name, sensors[i].Node)
		}
	}
}

func TestBrowsingSaysWhatItLeavesOutAndWhatIsWrong(t *testing.T) {
	t.Parallel()
	endpoint := serveVariables(t, []string{"Speed", "Flow"})
	var sensors []namedSensor
	c := start(t, "browse", endpoint, "--limit", "1", "--json", "--timeout", "30s").wait(0).wantSaid("limit of 1")
	if err := json.Unmarshal([]byte(c.stdout.String()), &sensors); err != nil || len(sensors) != 1 || sensors[0].Attribute != "speed" {
		t.Errorf("got %s, %v", &c.stdout, err)
	}
	for cause, args := range map[string][]string{
		"must look like opc.tcp": {"plc:4840"},
		"connection refused":     {"opc.tcp://" + testkit.FreeAddress(t)},
		"--depth takes":          {endpoint, "--depth", "0"},
		"not a node id":          {endpoint, "--node", "Speed"},
		"does not offer":         {endpoint, "--mode", "sign", "--data", t.TempDir()},
	} {
		start(t, append([]string{"browse", "--timeout", "30s"}, args...)...).wait(1).wantSaid(cause)
	}
}

func TestAPasswordIsNotPrinted(t *testing.T) {
	var out strings.Builder
	printMachine(&out, "urn:m", uaclient.Server{Security: uaclient.Security{Username: "operator", Password: "secret"}})
	if want := "{username: 'operator', password: '${PIPIT_OPCUA_PASSWORD}'}"; !strings.Contains(out.String(), want) {
		t.Errorf("got %s, want %s", &out, want)
	}
}
