package subscriber_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/subscriber"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// endpoint is never notified, as no entity is written.
const endpoint = "http://127.0.0.1:8083/notify"

func clientOf(t *testing.T, handler http.Handler) *ngsild.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := ngsild.NewClient(server.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func do(t *testing.T, client *ngsild.Client, method, path string, body []byte) string {
	t.Helper()
	answer, err := client.Do(t.Context(), method, path, body)
	if err != nil {
		t.Fatal(err)
	}
	return string(answer)
}

// keep returns once the subscription is in force, with the count of the times that it has become so.
func keep(t *testing.T, client *ngsild.Client, id string) (active *atomic.Int64, stop func() error) {
	active = new(atomic.Int64)
	stop = testkit.Run(t, func(ctx context.Context) error {
		s := subscriber.Subscription{ID: id, EntityType: "Machine", Q: "flow>1", Endpoint: endpoint, Secret: "secret"}
		subscriber.Keep(ctx, client, s, slog.New(slog.DiscardHandler), func() { active.Add(1) }, nil)
		return nil
	})
	testkit.Await(t, "the subscription", func() bool { return active.Load() > 0 })
	return active, stop
}

func TestAChangeThatWouldDropNotificationsIsUndone(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]string{
		"throttling": `{"throttling":5}`,
		"expiry":     `{"expiresAt":"2200-01-01T00:00:00Z"}`,
		"attributes": `{"watchedAttributes":["other"]}`,
		"secret":     `{"notification":{"endpoint":{"uri":"` + endpoint + `"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := clientOf(t, broker.New(broker.Options{}))
			active, stop := keep(t, client, "urn:s")
			want := do(t, client, http.MethodGet, "/subscriptions/urn:s", nil)
			do(t, client, http.MethodPatch, "/subscriptions/urn:s", []byte(change))
			testkit.Await(t, "the repair", func() bool { return active.Load() > 1 })
			_ = stop()
			if got := do(t, client, http.MethodGet, "/subscriptions/urn:s", nil); got != want {
				t.Errorf("got  %s\nwant %s", got, want)
			}
		})
	}
}

func TestABrokerMayRewriteQ(t *testing.T) {
	t.Parallel()
	embedded := broker.New(broker.Options{})
	var looks, made atomic.Int64
	keep(t, clientOf(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Method == http.MethodPost {
			made.Add(1)
			body, _ := io.ReadAll(req.Body)
			req.Body = io.NopCloser(bytes.NewReader(bytes.Replace(body, []byte(`"q":"flow`), []byte(`"q":"FLOW`), 1)))
		}
		embedded.ServeHTTP(w, req)
		looks.Add(1)
	})), "urn:s")
	before := looks.Load()
	testkit.Await(t, "more looks", func() bool { return looks.Load() >= before+3 })
	if made.Load() != 1 {
		t.Errorf("it was made %d times", made.Load())
	}
}

func TestPruneDeletesOnlyItsOwnOnAnyPage(t *testing.T) {
	t.Parallel()
	client := clientOf(t, broker.New(broker.Options{}))
	for i := range 120 {
		do(t, client, http.MethodPost, "/subscriptions", fmt.Appendf(nil,
			`{"id":"urn:another:%d","type":"Subscription","entities":[{"type":"Machine"}],"notification":{"endpoint":{"uri":%q}}}`, i, endpoint))
	}
	for _, id := range []string{"urn:removed", "urn:wanted"} {
		_, stop := keep(t, client, id)
		_ = stop()
	}
	if deleted, err := subscriber.Prune(t.Context(), client, endpoint+"/other", nil); len(deleted) > 0 || err != nil {
		t.Errorf("another bridge has deleted %v: %v", deleted, err)
	}
	if deleted, err := subscriber.Prune(t.Context(), client, endpoint, []string{"urn:wanted"}); !slices.Equal(deleted, []string{"urn:removed"}) || err != nil {
		t.Errorf("deleted %v: %v", deleted, err)
	}
}

func TestTheSecretIsCheckedAndIsNotTheToken(t *testing.T) {
	secret := subscriber.Secret("token")
	for given, want := range map[string]int{secret: 200, "": 401, "token": 401, subscriber.Secret("other"): 401} {
		w, req := httptest.NewRecorder(), testkit.Notifications(t, "../..")["01-orionld-normalized"]
		req.Header.Set(subscriber.HeaderSecret, given)
		if _, err := subscriber.Read(w, req, secret); w.Code != want || (err == nil) != (want == 200) {
			t.Errorf("%q got %d: %v", given, w.Code, err)
		}
	}
}

func TestTheTenantInAnEnvelope(t *testing.T) {
	for metadata, want := range map[string]string{
		`{"NGSILD-Tenant":"mill"}`:                    "mill",
		`[{"Link":"urn:x"},{"ngsild-tenant":"mill"}]`: "mill", // Scorpio's
		`null`: "",
	} {
		body := `{"metadata":` + metadata + `,"body":{"subscriptionId":"urn:s","data":[{"id":"urn:a"}]}}`
		n, err := subscriber.Read(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), "")
		if err != nil || n.Tenant != want || len(n.Data) != 1 || !json.Valid([]byte(n.Data[0])) {
			t.Errorf("%s: %+v, %v", metadata, n, err)
		}
	}
}

func TestANotificationNestsNoDeeperThanAFunctionCanRead(t *testing.T) {
	t.Parallel()
	for levels, want := range map[int]int{10_000: http.StatusOK, 10_001: http.StatusBadRequest} {
		body := `{"subscriptionId":"urn:s","data":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + "}"
		w := httptest.NewRecorder()
		if _, err := subscriber.Read(w, httptest.NewRequest(http.MethodPost, "/notify", strings.NewReader(body)), ""); w.Code != want {
			t.Errorf("%d levels got %d, %v", levels, w.Code, err)
		}
	}
}

func TestARefusalThatQuotesTheSecretIsLoggedWithoutIt(t *testing.T) {
	t.Parallel()
	client := clientOf(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"title":"bad receiverInfo","detail":"hush-hush"}`, http.StatusBadRequest)
	}))
	var log testkit.Buffer
	testkit.Run(t, func(ctx context.Context) error {
		subscriber.Keep(ctx, client, subscriber.Subscription{ID: "urn:s", Endpoint: endpoint, Secret: "hush-hush"}, log.Logger(), func() {}, nil)
		return nil
	})
	log.Await(t, "bad receiverInfo: [hidden]")
}
