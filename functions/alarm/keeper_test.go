package alarm_test

import (
	"cmp"
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// site is the function with a broker that keeps the last write, if admit answers it with 204.
type site struct {
	t        *testing.T
	instance host.Instance
	// settings are read at the first call.
	settings map[string]string
	clock    atomic.Pointer[time.Time]
	steps    host.StepStore
	down     atomic.Bool
	mu       sync.Mutex
	written  string
}

func newSite(t *testing.T, webhook string, admit func(body string) int) *site {
	s := &site{t: t}
	broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		status := http.StatusNotFound
		if s.down.Load() {
			status = http.StatusServiceUnavailable
		} else if req.Method != http.MethodGet {
			status = admit(string(body))
		}
		if status == http.StatusNoContent {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.written = string(body)
		}
		w.WriteHeader(status)
	}))
	t.Cleanup(broker.Close)
	s.settings = map[string]string{"raiseAfter": "1", "clearAfter": "1", "webhook": webhook}
	env, closeEnv, err := faasenv.Config{
		BrokerURL: broker.URL, RedisURL: "redis://" + miniredis.RunT(t).Addr(), Logger: slog.New(slog.DiscardHandler),
		Setting: func(_, name string) string { return s.settings[name] },
	}.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(closeEnv)
	now := func() time.Time { return *cmp.Or(s.clock.Load(), new(time.Now())) }
	s.instance, s.steps = alarm.NewWithClock(now).Instance(env), env.Steps
	return s
}

func (s *site) send(seq int, verdict rune, status int) {
	s.t.Helper()
	mapping, _ := ngsild.NewMapping[alarm.Finding]()
	e, _ := mapping.Encode(finding(seq, verdict))
	e.ID, e.Type = "urn:m:anomaly", "AnomalyResult"
	body, _ := json.Marshal(e)
	if resp := s.instance.Invoke(s.t.Context(), host.Request{Body: body}); resp.Status != status {
		s.t.Errorf("window %d got %d %s, want %d", seq, resp.Status, resp.Body, status)
	}
}

func (s *site) holds(status alarm.Status) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return strings.Contains(s.written, `"value":"`+string(status)+`"`)
}

func TestTheWebhookDoesNotWaitForTheBroker(t *testing.T) {
	r, admissions := newReceiver(t, http.StatusOK), make(chan int, 2)
	admissions <- http.StatusServiceUnavailable
	admissions <- http.StatusNoContent
	s := newSite(t, r.url, func(string) int { return <-admissions })
	s.send(1, 'A', http.StatusServiceUnavailable)
	r.expect(t, 1, "raised1")
	s.send(1, 'A', http.StatusOK)
	if r.expect(t, 1, "raised1"); !s.holds(alarm.Raised) {
		t.Error("the repeat did not write the alarm")
	}
}

func TestASlowWriteDoesNotUndoALaterOne(t *testing.T) {
	var s *site
	s = newSite(t, "", func(body string) int {
		if !strings.Contains(body, "clearedAt") {
			s.send(2, 'n', http.StatusOK)
		}
		return http.StatusNoContent
	})
	if s.send(1, 'A', http.StatusOK); !s.holds(alarm.Cleared) {
		t.Errorf("the broker is left with %s", s.written)
	}
}
