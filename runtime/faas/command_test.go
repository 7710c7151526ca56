package faas_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/faastest"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const observedPump = `{"id":"urn:pump","type":"Pump","heat":{"value":95,"observedAt":"2026-03-04T08:00:00.000Z"}}`

func TestACommandsTimeIsItsEvents(t *testing.T) {
	h := faastest.New(t, faas.OnEntity("cool", func(ctx context.Context, pump ngsild.Entity) (ngsild.Entity, error) {
		return ngsild.Entity{}, errors.Join(faas.Command(ctx, pump.ID, "speed", time.Second, "0.5"), faas.Command(ctx, pump.ID, "halt", time.Minute))
	}))
	if _, err := h.Invoke([]byte(observedPump)); err != nil {
		t.Fatal(err)
	}
	got := h.Commands()
	if len(got) != 2 || got[0].Machine != "urn:pump" || got[0].Arguments[0] != "0.5" || got[1].Name != "halt" ||
		got[1].Deadline.Format(time.TimeOnly) != "08:01:00" {
		t.Errorf("got %+v", got)
	}
}

func TestARepeatedCallIssuesTheSameCommand(t *testing.T) {
	writes := make(chan string, 1)
	broker := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		writes <- string(body)
	}))
	defer broker.Close()
	env, closeEnv, err := faasenv.Config{BrokerURL: broker.URL, RedisURL: "redis://" + miniredis.RunT(t).Addr()}.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer closeEnv()
	fn := faas.JSON("guard", func(ctx context.Context, _ json.RawMessage) (bool, error) {
		if err := faas.Command(ctx, "urn:pump", "halt", time.Second); err != nil {
			return false, err
		}
		return false, errors.New("failed after the command")
	})
	call := func(key, body, trigger string) string {
		header := http.Header{host.HeaderIdempotencyKey: {key}, host.HeaderTrigger: {trigger}}
		resp := fn.Instance(env).Invoke(t.Context(), host.Request{Body: []byte(body), Header: header.Get})
		select {
		case written := <-writes:
			return written
		default:
			return string(resp.Body)
		}
	}

	first := call("k1", `{}`, "")
	if again := call("k1", `{}`, ""); again != first || !strings.Contains(first, "urn:pump:guard:command:halt") {
		t.Errorf("got\n%s, and then\n%s", first, again)
	}
	if call("k2", `{}`, "") == first {
		t.Error("another event gave the same command")
	}
	if got := call("k3", observedPump, `{"kind":"reminder","time":"2026-03-04T09:00:00Z"}`); !strings.Contains(got, `"deadline":"2026-03-04T09:00:01Z"`) {
		t.Errorf("a reminder gave %s", got)
	}
	env.Entities = nil
	if got := call("k1", `{}`, ""); !strings.Contains(got, "no Redis is configured") {
		t.Errorf("with nowhere to keep the time: %s", got)
	}
}

func TestABadCommandIsNotRetried(t *testing.T) {
	h := faastest.New(t, faas.JSON("guard", func(ctx context.Context, machine string) (bool, error) {
		return true, faas.Command(ctx, machine, "halt", time.Second)
	}))
	if _, err := h.Invoke([]byte(`"pump"`)); err == nil || !strings.Contains(err.Error(), `422: the command halt: id "pump" is not a URI`) {
		t.Errorf("got %v", err)
	}
}
