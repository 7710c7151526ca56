package source

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestAnElectServesAsNodeInfo(t *testing.T) {
	upstream := elect.NewService("plant", must(elect.Parse([]byte(twoNodes))), quiet)
	url := serve(t, upstream.Handler("secret"))
	source := must(NewNodeInfo(url+"/", Access{Token: "secret"}))
	if head, err := source.Head(t.Context()); head != "plant" {
		t.Errorf("got %q, %v", head, err)
	}
	first := must(source.Read(t.Context()))
	if !slices.Equal(first.Links(), upstream.Topology().Links()) || must(source.Read(t.Context())) != first {
		t.Errorf("got %+v, or another while it stands", first.Links())
	}
	upstream.SetWarm(map[string][]string{"cloud": {"filter"}})
	if cloud, _ := must(source.Read(t.Context())).Node("cloud"); !slices.Contains(cloud.Warm, "filter") {
		t.Errorf("after a change: got %+v", cloud)
	}
	_, err := must(NewNodeInfo(url, Access{Token: "wrong"})).Read(t.Context())
	testkit.WantError(t, err, "/current-topology answers 401: this service needs its token")
}

func TestAnElectPassesOnThatItsSourceIsDown(t *testing.T) {
	upstream := emptyService(quiet)
	url := serve(t, upstream.Handler(""))
	source := must(NewNodeInfo(url, Access{}))
	_, err := source.Read(t.Context())
	testkit.WantError(t, err, "answers 503: the topology has no nodes yet")

	upstream.SetStaleTopology(must(elect.Parse([]byte(twoNodes))), errors.New("down"))
	if topology, err := source.Read(t.Context()); !errors.Is(err, ErrOutdated) || len(topology.Nodes()) != 2 {
		t.Errorf("while it is stale: got %v, %v", topology, err)
	}
	upstream.SetStale(nil)
	if _, err := source.Read(t.Context()); err != nil {
		t.Errorf("afterwards: %v", err)
	}
	if first := must(getJSON[map[string][]any](t.Context(), source.client, url+"/static-topology", "", maxSize)); len(first["edges"]) != 1 {
		t.Errorf("/static-topology: %v", first)
	}
}

func TestHeadWaitsForNodeInfoToStart(t *testing.T) {
	var calls atomic.Int32
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if calls.Add(1) < 3 {
			panic(http.ErrAbortHandler)
		}
		fmt.Fprint(w, `{"node_name": "pi5u2", "node_ip": "127.0.0.34", "node_type": "Sat"}`)
	}))
	if head, err := must(NewNodeInfo(url, Access{})).Head(t.Context()); head != "pi5u2" {
		t.Errorf("got %q, %v", head, err)
	}
}

func TestNodeInfoErrorsNameTheirCause(t *testing.T) {
	for _, c := range []struct {
		status           int
		body, read, head string
	}{
		{200, "<html>", "/current-topology: line 1 is not valid JSON", "/local-node-info does not answer the JSON"},
		{200, `{"edges": 1}`, `"edges" holds a JSON number`, `gives no "node_name"`},
		{404, "no", "answers 404: Not Found", "answers 404"},
		{307, "", "answers 307", "answers 307"}, // the token is not sent on
	} {
		source := must(NewNodeInfo(serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})), Access{}))
		_, err := source.Read(t.Context())
		testkit.WantError(t, err, c.read)
		_, err = source.Head(t.Context())
		testkit.WantError(t, err, c.head)
	}
	for _, url := range []string{"", "127.0.0.1:80", "redis://127.0.0.1", "http://me:secret@127.0.0.1"} {
		_, err := NewNodeInfo(url, Access{})
		testkit.WantError(t, err, "must look like http://HOST:PORT")
	}
}
