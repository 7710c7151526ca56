package uaclient_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/internal/uapeer"
	"github.com/pipit-fn/pipit/internal/uaserver"
)

func testBrowsing(t *testing.T, peer *uapeer.Peer) {
	// Both folders need continuation points, and node-opcua has only one here.
	session := dial(t, peer.Server("signAndEncrypt").WithBrowsePage(2))
	browse := func(scope uaclient.Scope) (map[string]uaclient.Variable, string) {
		variables, notes, err := session.Browse(t.Context(), scope)
		check(t, err)
		found := map[string]uaclient.Variable{}
		for _, v := range variables {
			found[v.Node] = v
		}
		if len(found) != len(variables) {
			t.Error("a variable is listed twice")
		}
		return found, strings.Join(notes, "; ")
	}
	all, notes := browse(uaclient.Scope{Depth: 20, Limit: 1000})
	if want := len(uapeer.Variables()) + 5; len(all) != want || notes != "" {
		t.Errorf("found %d variables, want %d; %s", len(all), want, notes)
	}
	for _, v := range uapeer.Variables() {
		if got := all[v.Node()]; strings.ReplaceAll(string(got.Value), " ", "") != strings.ReplaceAll(string(v.Value), " ", "") {
			t.Errorf("%s is %s, want %s", v.ID, got.Value, v.Value)
		}
	}
	describe := func(name string) string {
		v := all[uapeer.Node(name)]
		return fmt.Sprint(v.Path, " ", v.Type, " ", v.Unit, v.Status, " ", v.Structure)
	}
	for name, want := range map[string]string{
		"Temperature": "[Machine Temperature] Double KEL false", "UInt64s": "[Machine UInt64s] UInt64[]  false", "Counter1": "[Counters Counter1] Double  false",
		"Structure": "[Machine Structure] Structure  true", "Uncertain": "[Machine Uncertain] Double UncertainLastUsableValue false",
	} {
		if got := describe(name); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for _, c := range []struct {
		scope uaclient.Scope
		count int
		note  string
	}{
		{uaclient.Scope{Depth: 20, Limit: 3}, 3, "limit of 3"},
		{uaclient.Scope{Start: uapeer.Node("Counters"), Depth: 1, Limit: 1000}, 2, "deeper than 1"},
		{uaclient.Scope{Start: uapeer.Node("Temperature"), Depth: 1, Limit: 1}, 1, ""},
	} {
		if found, notes := browse(c.scope); len(found) != c.count || !strings.Contains(notes, c.note) {
			t.Errorf("%+v: %d variables; %s", c.scope, len(found), notes)
		}
	}
	_, _, err := session.Browse(t.Context(), uaclient.Scope{Start: uapeer.Node("Absent"), Depth: 1, Limit: 1})
	testkit.WantError(t, err, "Absent")
}

// Other gateways deadlock on a server of this size.
func TestBrowsingAHundredThousandNodes(t *testing.T) {
	t.Parallel()
	names := make([]string, 100_000)
	for i := range names {
		names[i] = "Tag" + strconv.Itoa(i)
	}
	session := dial(t, uaclient.Server{Endpoint: "opc.tcp://" + serve(t, uaserver.New(names)), Security: security{Timeout: patient}})
	variables, notes, err := session.Browse(t.Context(), uaclient.Scope{Depth: 20, Limit: len(names)})
	if check(t, err); len(variables) != len(names) || len(notes) > 0 {
		t.Fatalf("found %d variables; %q", len(variables), notes)
	}
	for i, v := range variables {
		if v.Node != "nsu=urn:pipit:machine;s="+names[i] {
			t.Fatalf("variable %d is %+v", i, v)
		}
	}
}
