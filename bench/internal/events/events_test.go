package events_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/bench/internal/events"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// relay loads a bridge that makes the calls which deliver gives for each of one entity's three windows.
func relay(ctx context.Context, t *testing.T, deliver func(seq uint64, body string) []string) (events.Outcome, error) {
	plant := events.NewPlant(events.Shape{Entities: 1, PerNotification: 1, Sensors: 2})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		var n struct{ Data [1]json.RawMessage }
		var e ngsild.Entity
		var w ngsild.Window
		if json.NewDecoder(req.Body).Decode(&n) != nil || json.Unmarshal(n.Data[0], &e) != nil ||
			json.Unmarshal(e.Attributes["sensor1"].Value, &w) != nil || len(w.Samples) != 10 {
			t.Errorf("the entity has no window of ten: %s", n.Data[0])
		}
		for _, body := range deliver(w.Seq, string(n.Data[0])) {
			var rc fasthttp.RequestCtx
			rc.Request.Header.Set(host.HeaderEntity, e.ID)
			rc.Request.SetBodyString(body)
			plant.Function(&rc)
		}
	}))
	defer server.Close()
	return plant.Notify(ctx, events.Load{URL: server.URL, Rate: 1000, For: 3 * time.Millisecond, Calls: true})
}

func TestOnlyEachWindowOnceAndInOrderPasses(t *testing.T) {
	got, err := relay(t.Context(), t, func(_ uint64, body string) []string { return []string{body} })
	if err != nil || got.Events != 3 || len(got.Waits) != 3 {
		t.Errorf("got %+v, %v", got, err)
	}
	for cause, second := range map[string]func(body string) []string{
		"call 3 of": func(body string) []string { return []string{body, body} },
		"call 2 of": func(string) []string { return nil },
		"is not its": func(body string) []string {
			return []string{strings.Replace(body, "[0,", "[1,", 1)}
		},
	} {
		_, err := relay(t.Context(), t, func(seq uint64, body string) []string {
			if seq == 2 {
				return second(body)
			}
			return []string{body}
		})
		testkit.WantError(t, err, cause)
	}
}

func TestALostWindowIsWaitedFor(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := relay(ctx, t, func(uint64, string) []string { return nil })
	testkit.WantError(t, err, "deadline exceeded")
}
