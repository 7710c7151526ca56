package broker

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	upsertUpdate = "POST /entityOperations/upsert?options=update"
	machine      = `{"id":"urn:a","type":"Machine"}`
)

// A fixture calls a broker without a network, so a call returns only when its
// notifications have been answered. Its clock moves only when told to.
type fixture struct {
	*Broker
	t     *testing.T
	clock time.Time
}

func setUp(t *testing.T, opts Options) *fixture {
	f := &fixture{Broker: New(opts), t: t, clock: time.Date(2026, 3, 4, 8, 15, 30, 512e6, time.UTC)}
	f.now = func() time.Time { return f.clock }
	return f
}

// newRequest takes a line such as "GET /entities", and headers as "Name: value".
func newRequest(line, body string, headers ...string) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, basePath+target, strings.NewReader(body))
	r.Header.Set("Content-Type", mediaJSON)
	for _, h := range headers {
		name, v, _ := strings.Cut(h, ": ")
		r.Header.Set(name, v)
	}
	return r
}

func (f *fixture) call(status int, line, body string, headers ...string) *httptest.ResponseRecorder {
	f.t.Helper()
	w := httptest.NewRecorder()
	f.ServeHTTP(w, newRequest(line, body, headers...))
	if w.Code != status {
		f.t.Errorf("%s: status %d, want %d; body %s", line, w.Code, status, w.Body)
	}
	return w
}

// expect checks the response's body to the byte.
func (f *fixture) expect(status int, line, body, want string, headers ...string) {
	f.t.Helper()
	equal(f.t, line, f.call(status, line, body, headers...).Body.String(), want)
}

func (f *fixture) get(target, want string, headers ...string) {
	f.t.Helper()
	f.expect(http.StatusOK, "GET "+target, "", want, headers...)
}

// refuses checks for an error body whose detail names the cause.
func (f *fixture) refuses(status int, line, body, cause string, headers ...string) {
	f.t.Helper()
	p := decode[struct{ Type, Title, Detail string }](f.t, f.call(status, line, body, headers...).Body.String())
	if !strings.HasPrefix(p.Type, "https://uri.etsi.org/ngsi-ld/errors/") || p.Title == "" {
		f.t.Errorf("%s: error %+v lacks a type or title", line, p)
	}
	contains(f.t, line, p.Detail, cause)
}

func decode[T any](t *testing.T, body string) (v T) {
	t.Helper()
	if err := json.Unmarshal([]byte(body), &v); err != nil {
		t.Errorf("decoding %q: %v", body, err)
	}
	return v
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func contains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s:\n got %s\nwant it to contain %s", what, got, want)
	}
}

// ids returns the ids of a JSON array of documents, joined by spaces.
func ids(t *testing.T, docs string) string {
	t.Helper()
	var list []string
	for _, doc := range decode[[]struct{ ID string }](t, docs) {
		list = append(list, doc.ID)
	}
	return strings.Join(list, " ")
}
