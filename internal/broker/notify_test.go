package broker

import (
	"encoding/json"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipit-fn/pipit/internal/testkit"
)

type subscriber struct {
	*httptest.Server
	t   *testing.T
	got chan received
}

type received struct {
	URI, Body string
	Header    http.Header
}

func receive(t *testing.T, r *http.Request) received {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		t.Errorf("reading a notification: %v", err)
	}
	return received{r.RequestURI, string(body), r.Header}
}

// newSubscriber records each notification and then answers it, with 200 if answer is nil.
func newSubscriber(t *testing.T, answer http.HandlerFunc) *subscriber {
	s := &subscriber{t: t, got: make(chan received, 100)}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.got <- receive(t, r)
		if answer != nil {
			answer(w, r)
		}
	}))
	t.Cleanup(s.Close)
	return s
}

// only returns the one notification that has come since the last look.
func (s *subscriber) only() received {
	s.t.Helper()
	if len(s.got) != 1 {
		s.t.Fatalf("got %d notifications, want 1", len(s.got))
	}
	return <-s.got
}

// notified returns the entity ids in that notification, or "" if none has come.
func (s *subscriber) notified() string {
	s.t.Helper()
	if len(s.got) == 0 {
		return ""
	}
	return ids(s.t, string(decode[struct{ Data json.RawMessage }](s.t, s.only().Body).Data))
}

// The samples were constructed from Orion-LD's source, not captured.
func TestNotificationsMatchSamples(t *testing.T) {
	const (
		press       = `{"id":"urn:ngsi-ld:Machine:press-07","type":"Machine",`
		temperature = `"temperature":{"value":71.25,"observedAt":"2026-03-04T08:15:30.05Z","unitCode":"CEL"},`
		line        = `"line":{"object":"urn:ngsi-ld:Line:north"}`
		whole       = press + temperature + `"running":true,` + line + `,"spectrum":[0.5,0.25,0.125]}`
		batch       = press + `"temperature":{"value":71.25,"observedAt":"2026-03-04T08:15:30.05Z"},` +
			`"pressure":{"value":6,"observedAt":"2026-03-04T08:15:30Z"}},` +
			press + `"temperature":{"value":71.5,"observedAt":"2026-03-04T08:15:30.1Z"}},` +
			`{"id":"urn:ngsi-ld:Machine:press-08","type":"Machine","temperature":{"value":64.125,"observedAt":"2026-03-04T08:15:30.1Z"}}`
	)
	uuid := regexp.MustCompile(`Notification:[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	for name, tt := range map[string]struct{ notification, endpoint, tenant, entities string }{
		"01-orionld-normalized":               {notification: `"attributes":["temperature","line"],`, entities: whole},
		"03-orionld-keyvalues":                {notification: `"format":"keyValues",`, entities: whole},
		"04-orionld-concise":                  {notification: `"format":"concise","attributes":["temperature","running","line"],`, entities: whole},
		"02-orionld-batch-same-entity-tenant": {endpoint: `"receiverInfo":[{"key":"X-Bridge-Token","value":"example-only"}],`, tenant: "plant_a", entities: batch},
	} {
		t.Run(name, func(t *testing.T) {
			r := testkit.Notifications(t, "../..")[name]
			f, s := setUp(t, Options{}), newSubscriber(t, nil)
			sub := strings.NewReplacer("urn:s", "urn:ngsi-ld:Subscription:press-watch", `"uri"`, tt.endpoint+`"uri"`).
				Replace(subscriptionTo(s.URL+"/notify", `"entities":[{"type":"Machine"}]`, tt.notification))
			f.call(201, "POST /subscriptions", sub, "NGSILD-Tenant: "+tt.tenant)
			f.call(201, upsertUpdate, "["+tt.entities+"]", "NGSILD-Tenant: "+tt.tenant)

			anyUUID := cmp.Transformer("anyUUID", func(s string) string { return uuid.ReplaceAllString(s, "UUID") })
			if diff := cmp.Diff(receive(t, r), s.only(), anyUUID); diff != "" {
				t.Errorf("notification (-want +got):\n%s", diff)
			}
		})
	}
}

func TestNotificationURLAndHeaders(t *testing.T) {
	f, s := setUp(t, Options{}), newSubscriber(t, nil)
	f.call(201, "POST /subscriptions", strings.Replace(subscriptionTo(s.URL+"/n?key=1", watchX, ""), `"uri"`,
		`"accept":"application/ld+json","receiverInfo":[{"key":"Authorization","value":"subscriber"},`+
			`{"key":"Traceparent","value":"urn:ngsi-ld:request"}],"uri"`, 1), "Link: "+plantLink)
	f.writeX("Authorization: writer", "X-Auth-Token: token", "Traceparent: trace", "X-Other: private")

	n := s.only()
	equal(t, "URI", n.URI, "/n?key=1?subscriptionId=urn:s")
	contains(t, "body", n.Body, `}],"@context":"https://example.org/plant.jsonld"}`)
	for name, want := range map[string]string{
		"Content-Type": mediaLD, "Link": "",
		"Authorization": "writer,subscriber", "X-Auth-Token": "token", "Traceparent": "trace", "X-Other": "",
	} {
		equal(t, name, strings.Join(n.Header.Values(name), ","), want)
	}
}

func TestHTTPSURLIsLeftAlone(t *testing.T) {
	var tm terms
	if err := tm.parseEndpoint(objectOf(member{"uri", textOf("https://127.0.0.1/n")})); err != nil {
		t.Fatal(err)
	}
	n := notification{subscription: &subscription{id: "urn:s"}, terms: &tm}
	equal(t, "URL", n.request(&request{Request: &http.Request{}}).URL.String(), "https://127.0.0.1/n")
}

func TestThreeFailuresInARowPause(t *testing.T) {
	var answer atomic.Int32
	var log strings.Builder
	f := setUp(t, Options{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	s := newSubscriber(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(int(answer.Load())) })
	f.call(201, "POST /subscriptions", subscriptionTo(s.URL, watchX, ""))

	const reason = "the subscriber answered 503 Service Unavailable"
	for _, step := range []struct {
		name    string
		revive  bool
		answers []int32
		want    health
	}{
		{"two failures", false, []int32{503, 503}, health{"active", true, counters{"failed", 2, 2, 2, reason}}},
		{"a success clears", false, []int32{200}, health{"active", true, counters{"ok", 3, 2, 0, reason}}},
		{"three failures", false, []int32{503, 503, 503}, health{"paused", false, counters{"failed", 6, 5, 3, reason}}},
		{"nothing is sent", false, []int32{200}, health{"paused", false, counters{"failed", 6, 5, 3, reason}}},
		{"reviving does not clear", true, nil, health{"active", true, counters{"failed", 6, 5, 3, reason}}},
		{"one more failure", false, []int32{503}, health{"paused", false, counters{"failed", 7, 6, 4, reason}}},
	} {
		if step.revive {
			f.call(204, patchSub, `{"isActive":true}`)
		}
		for _, status := range step.answers {
			answer.Store(status)
			f.writeX()
		}
		equal(t, step.name, f.health(), step.want)
		equal(t, step.name+": requests", len(s.got), step.want.Notification.TimesSent)
	}
	equal(t, "pauses logged", strings.Count(log.String(), "subscription paused"), 2)
	const at = `"2026-03-04T08:15:30.512Z"`
	contains(t, "times", f.call(200, "GET /subscriptions", "").Body.String(),
		`"lastNotification":`+at+`,"lastSuccess":`+at+`,"lastFailure":`+at)
}
