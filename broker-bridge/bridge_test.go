package bridge_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func TestAWriteBecomesACall(t *testing.T) {
	r := newRig(t)
	r.config.Token = "secret"
	r.config.Triggers = append(r.config.Triggers, bridge.Trigger{Name: "other", Tenant: "mill", Type: "Machine", Workflow: "inspect"})
	r.start().write(machine("urn:a/ü", "e", 1))
	c := r.settle(1)[0]
	expect(t, []string{c.key, c.path, c.header.Get("NGSILD-Tenant"), c.header.Get("X-Pipit-Entity"), c.header.Get("Authorization"), c.body},
		"watch/plant/urn:a%2F%C3%BC/e/1", "/function/judge", "plant", "urn:a/ü", "Bearer secret", machine("urn:a/ü", "e", 1))

	r.must(upsert(t.Context(), r.config.Broker.WithTenant("mill"), []byte("["+machine("urn:b", "e", 1)+"]")))
	testkit.Await(t, "the workflow", func() bool { return r.bridge.Status().Triggers[1].Delivered == 1 })
	c = r.settle(1)[0]
	expect(t, []string{c.key, c.path, c.header.Get("NGSILD-Tenant")}, "other/mill/urn:b/e/1", "/workflow/inspect", "mill")

	// Orion-LD forwards the writer's Authorization, so that is no proof.
	if w := r.request("POST", "/notify", `{}`, "Authorization", "Bearer secret"); w.Code != http.StatusUnauthorized {
		t.Errorf("a notification without the secret got %d", w.Code)
	}
}

func TestEveryBrokersNotificationBecomesCalls(t *testing.T) {
	r := newRig(t)
	r.config.Broker, r.trigger().Name = r.config.Broker.WithTenant(""), "press-watch"
	r.start()
	var events int64
	for file, req := range testkit.Notifications(t, "..") {
		number := file[:2]
		w := httptest.NewRecorder()
		if r.bridge.Handler().ServeHTTP(w, req); w.Code != http.StatusOK {
			t.Fatalf("%s: %d %s", file, w.Code, w.Body)
		}
		want := map[string][]string{"02": {"71.25", "71.5"}, "05": {"72"}}[number]
		if events++; want == nil {
			want = []string{"71.25"}
		} else if number == "02" {
			events += 2
		}
		var got []string
		for _, c := range r.settle(events) {
			var e ngsild.Entity
			r.must(json.Unmarshal([]byte(c.body), &e))
			if name := map[string]string{"10": "https://example.org/plant#"}[number] + "temperature"; e.ID == "urn:ngsi-ld:Machine:press-07" {
				got = append(got, string(e.Attributes[name].Value))
			}
			expect(t, []string{c.header.Get("NGSILD-Tenant")}, map[string]string{"02": "plant_a", "09": "urn:ngsi-ld:tenant:plant-a"}[number])
		}
		expect(t, got, want...)
	}
	r.log.Await(t, "names come as full IRIs")
}

func TestRequestsNameTheContext(t *testing.T) {
	const context = "http://127.0.0.1/plant.jsonld" // which the embedded broker does not download
	r := newRig(t)
	var requests, without atomic.Int64
	client, err := ngsild.NewClient(serve(t, func(w http.ResponseWriter, req *http.Request) {
		if requests.Add(1); !strings.HasPrefix(req.Header.Get("Link"), "<"+context+`>; rel="http://www.w3.org/ns/json-ld#context"`) {
			without.Add(1)
		}
		r.embedded.Load().ServeHTTP(w, req)
	}), nil)
	r.must(err)
	r.start().stop()
	r.config.Broker, err = client.WithTenant("plant").WithLDContext(context)
	r.must(err)
	r.start().write(plain("urn:a", 1))
	expect(t, r.flows(1), "urn:a=1")
	r.log.Await(t, "differs from the configuration") // its names were expanded under another
	if requests.Load() == 0 || without.Load() > 0 {
		t.Errorf("%d of %d requests lack the link", without.Load(), requests.Load())
	}
	_, err = client.WithLDContext(context + `>; rel="next"`)
	testkit.WantError(t, err, "must be one URL")
}

func TestStelliosDefaultTenantIsTheDefault(t *testing.T) {
	r := newRig(t)
	r.config.Broker = r.config.Broker.WithTenant("")
	r.start().request("POST", "/notify", `{"subscriptionId":"`+subscription+`","data":[`+machine("urn:a", "e", 1)+`]}`, "NGSILD-Tenant", "urn:ngsi-ld:tenant:default")
	expect(t, r.keys(1), "watch//urn:a/e/1")
}

func TestRetriesKeepEachEntitysOrder(t *testing.T) {
	r := newRig(t).start()
	var otherDone atomic.Bool
	r.answerWith(func(key string, _ int) int {
		if strings.HasSuffix(key, "b/e/2") {
			otherDone.Store(true)
		} else if strings.HasSuffix(key, "a/e/1") && !otherDone.Load() { // a is stuck until b has passed it
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	})
	r.notify(slices.Concat(series("urn:a", "e", 1, 2), series("urn:b", "e", 1, 2), series("urn:a", "e", 3, 3))...)
	ofA := slices.DeleteFunc(r.keys(5), func(key string) bool { return key[0] != 'a' })
	expect(t, slices.Compact(ofA), "a/e/1", "a/e/2", "a/e/3")
}

func TestTwoTriggersOfOneFunctionTakeTurnsInOrder(t *testing.T) {
	r := newRig(t)
	r.config.Triggers = append(r.config.Triggers, bridge.Trigger{Name: "also", Type: "Machine", Function: "judge"})
	stored := make(chan struct{})
	r.start().answerWith(func(string, int) int { <-stored; return http.StatusOK })
	for seq := 1; seq <= 2; seq++ {
		r.notify(machine("urn:a", "e", seq))
		r.request("POST", "/notify", `{"subscriptionId":"urn:ngsi-ld:Subscription:also","data":[`+machine("urn:a", "e", seq)+`]}`)
	}
	close(stored)
	testkit.Await(t, "the calls", func() bool { return r.bridge.Status().Queued() == 0 })
	expect(t, r.keys(2), "a/e/1", "also/plant/urn:a/e/1", "a/e/2", "also/plant/urn:a/e/2")
}

func TestWhatIsRepeated(t *testing.T) {
	r := newRig(t).start()
	statuses := []int{400, 422, 500, 503, 429, 404, 204}
	r.answerWith(func(key string, attempt int) int {
		status := statuses[key[len(key)-1]-'1']
		if attempt > 1 && status != 500 {
			return http.StatusOK
		}
		return status
	})
	r.notify(series("urn:a", "e", 1, 7)...)
	if got := strings.ReplaceAll(strings.Join(r.keys(7), ""), "a/e/", ""); got != "123334455667" {
		t.Errorf("calls by seq: %s", got)
	}
	expect(t, []int64{r.status().Failed}, 3)
}

func TestLargeAnswersAreNoFailure(t *testing.T) {
	r := newRig(t)
	r.config.ProxyURL = serve(t, func(w http.ResponseWriter, req *http.Request) {
		if strings.HasSuffix(req.Header.Get("Idempotency-Key"), "2") {
			w.Header().Set("Content-Length", fmt.Sprint(1<<20))
			w.WriteHeader(http.StatusUnprocessableEntity)
		}
		_, _ = w.Write([]byte(strings.Repeat("x", 1<<20)))
	})
	r.start().notify(series("urn:a", "e", 1, 3)...)
	r.settle(3)
	if letters := r.bridge.Letters(""); r.status().Delivered != 2 || len(letters) != 1 || len(letters[0].Error) > 2000 || letters[0].Attempts != 1 {
		t.Errorf("letters: %.300v", letters)
	}
}

func TestWhatIsADuplicateWithoutAStamp(t *testing.T) {
	r := newRig(t).start()
	r.post("first", plain("urn:a", 1), plain("urn:a", 2), plain("urn:a", 1))
	r.post("second", plain("urn:a", 1)) // the value returns
	expect(t, r.flows(4), "urn:a=1", "urn:a=2", "urn:a=1", "urn:a=1")
	r.restart()
	r.post("first", plain("urn:a", 1), plain("urn:a", 2), plain("urn:a", 1)) // Scorpio's retry
	r.post("second", plain("urn:a", 3))                                      // an id that is used again
	r.post("", plain("urn:a", 4))
	r.post("", plain("urn:a", 4))
	expect(t, r.flows(3), "urn:a=3", "urn:a=4", "urn:a=4")
	expect(t, []int64{r.status().Duplicates, int64(len(r.tries))}, 3, 7)
}

func TestPartOfAWriteIsNoEvent(t *testing.T) {
	r := newRig(t).start()
	write := func(window, stamp int, more string) string {
		return fmt.Sprintf(`{"id":"urn:a","type":"Machine","flow":{"value":{"epoch":"e","seq":%d,"slots":10}},"windowStamp":{"value":{"epoch":"e","seq":%d%s}}}`, window, stamp, more)
	}
	r.notify(write(1, 1, `,"partial":true`), write(1, 1, ""))
	r.notify(write(2, 1, "")) // as Stellio notifies it
	r.notify(write(2, 2, ""))
	calls := r.settle(2)
	expect(t, []string{calls[0].body, calls[1].body}, write(1, 1, ""), write(2, 2, ""))
}

func TestAnEntityMayHaveSeveralTypes(t *testing.T) {
	r := newRig(t).start()
	r.notify(strings.Replace(machine("urn:a", "e", 1), `"Machine"`, `["Machine","Press"]`, 1))
	expect(t, r.flows(1), "urn:a=1")
}

func TestMalformedNotifications(t *testing.T) {
	r := newRig(t).start()
	with := func(data string) string { return `{"subscriptionId":"` + subscription + `","data":` + data + `}` }
	for body, want := range map[string]string{
		``:                                     "400 the notification is not JSON",
		with(`[{"id":"urn:a","type":"M",}]`):   "400 the notification is not JSON",
		strings.Repeat("[", 1<<20):             "400 the notification is not JSON",
		`[]`:                                   "400 the notification must be a JSON object",
		`{"data":[]}`:                          `400 the notification has no "subscriptionId"`,
		with(`null`):                           `400 the notification has no "data"`,
		with(`{}`):                             `400 the notification has no "data"`,
		with(`[{"type":"Machine"}]`):           `400 data[0]: the entity has no "id"`,
		with(`[{"id":"urn:a"}]`):               `400 data[0]: entity urn:a has no "type"`,
		with(`[{"id":"urn:\n","type":"M"}]`):   `400 data[0]: the entity's id "urn:\n" has a control`,
		`{"subscriptionId":"urn:x","data":[]}`: `404 no trigger has the subscription "urn:x"`,
		strings.Repeat(" ", 17<<20):            "413 the notification is over 16 MiB",
		"\uFEFF" + with(`[]`):                  "200",

		`{"metadata":{"NGSILD-Tenant":"a\nb"},"body":` + with(`[]`) + `}`: `400 the tenant "a\nb"`,
	} {
		w := r.request("POST", "/notify", body)
		var answer struct{ Error string }
		_ = json.Unmarshal(w.Body.Bytes(), &answer)
		if got := fmt.Sprint(w.Code, " ", answer.Error); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	r.notify(`5`, machine("urn:a", "e", 1))
	expect(t, r.keys(1), "a/e/1")
	expect(t, []int64{r.status().Malformed}, 4)
}

func TestMaxAgeSkipsWhatHasWaited(t *testing.T) {
	r := newRig(t)
	r.trigger().MaxAge = time.Minute
	observed := func(seq int, ago time.Duration) string { // on a PLC that is a year behind
		at := time.Now().AddDate(-1, 0, 0).Add(-ago).UTC().Format(time.RFC3339)
		return strings.Replace(machine("urn:a", "e", seq), `"flow":{`, `"flow":{"observedAt":"`+at+`",`, 1)
	}
	r.start().notify(observed(1, 10*time.Minute), observed(2, 5*time.Minute), observed(3, 0)) // a gateway's backlog
	expect(t, r.keys(3), "a/e/3")
	expect(t, []int64{r.status().Stale}, 2)

	r.trigger().MaxAge = 50 * time.Millisecond
	r.restart()
	r.answerWith(always(http.StatusServiceUnavailable))
	r.notify(plain("urn:b", 1))
	r.settle(1)
	expect(t, []int64{r.status().Stale, r.status().Failed}, 1, 0)
}

func TestAQuietEntityIsRemindedOfEvenWithoutTheBroker(t *testing.T) {
	r := newRig(t)
	r.trigger().IDPattern, r.trigger().RemindAfter = "press", 100*time.Millisecond
	r.write(machine("urn:press", "e", 7), machine("urn:other", "e", 1)) // before the bridge's time
	r.start()
	testkit.Await(t, "a reminder", func() bool { return r.status().Reminded > 0 })
	r.brokerAway.Store(true)
	r.log.Await(t, "using the last list")
	before := r.status().Reminded
	testkit.Await(t, "reminders without the broker", func() bool { return r.status().Reminded > before+1 })
	r.stop()
	for _, c := range r.settle(0) {
		var trigger faas.Trigger
		r.must(json.Unmarshal([]byte(c.header.Get(host.HeaderTrigger)), &trigger))
		if trigger.Kind != "reminder" || c.body != machine("urn:press", "e", 7) || r.tries[c.key] != 1 || r.status().Received != 0 {
			t.Errorf("got %+v about %s, with its key %d times", trigger, c.body, r.tries[c.key])
		}
	}
}

func TestConfigurationErrors(t *testing.T) {
	broker, _ := ngsild.NewClient("http://127.0.0.1:1026", nil)
	for cause, change := range map[string]func(*bridge.Config){
		`q "flow=1": unexpected`:      func(c *bridge.Config) { c.Triggers[0].Q = "flow=1" },
		"ranges in q cannot be used":  func(c *bridge.Config) { c.Triggers[0].Q = "flow==1..5" },
		`the tenant "a b"`:            func(c *bridge.Config) { c.Triggers[0].Tenant = "a b" },
		"cannot be negative":          func(c *bridge.Config) { c.Triggers[0].MaxAge = -1 },
		"with no query or login":      func(c *bridge.Config) { c.URL += "?site=1" },
		"two triggers are named t":    func(c *bridge.Config) { c.Triggers = append(c.Triggers, c.Triggers[0]) },
		"a gateway's URL must look":   func(c *bridge.Config) { c.Gateways = []string{"gateway:8082"} },
		`whenFull is "wait"; want re`: func(c *bridge.Config) { c.Spool.WhenFull = "wait" },
	} {
		c := bridge.Config{Triggers: []bridge.Trigger{{Name: "t", Type: "T", Function: "f"}}, Broker: broker, ProxyURL: "http://127.0.0.1:8080"}
		c.URL = "http://127.0.0.1:8083"
		change(&c)
		_, err := bridge.New(c)
		testkit.WantError(t, err, cause)
	}
}

func TestCallersWithoutTheSecretCannotFillTheLog(t *testing.T) {
	r := newRig(t)
	r.config.Token = "secret"
	r.start()
	for range 100 {
		r.request("POST", "/notify", "{}")
	}
	expect(t, []int{strings.Count(r.log.String(), "notification refused")}, 7)
}
