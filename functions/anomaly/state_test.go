package anomaly_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// oneState is a store of a single entity.
type oneState struct{ stored []byte }

func (s *oneState) Load(context.Context, host.Scope, string) (host.Snapshot, error) {
	return host.Snapshot{State: s.stored}, nil
}

func (s *oneState) Commit(_ context.Context, _ host.Scope, _ string, next host.Snapshot) error {
	s.stored = next.State
	return nil
}

func TestTheStoredState(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) }))
	defer server.Close()
	broker, err := ngsild.NewClient(server.URL, server.Client())
	if err != nil {
		t.Fatal(err)
	}
	store := new(oneState)
	instance := anomaly.New().Instance(host.Env{Broker: broker, Entities: store})
	score := func(seq int) string {
		machine := newCaster(seq, 10*seq, 10).entity()
		machine.ID, machine.Type = "urn:m", "Machine"
		body, _ := json.Marshal(machine) // or the call says that it is empty
		return string(instance.Invoke(t.Context(), host.Request{Body: body}).Body)
	}

	score(1)
	later := strings.Replace(string(store.stored), `"anomaly":{"version":1,`, `"anomaly":{"version":2,`, 1)
	store.stored = []byte(later)
	if got := score(2); !strings.Contains(got, "format version 2") || string(store.stored) != later {
		t.Errorf("a later release's state gave %s, and is now %s", got, store.stored)
	}
}
