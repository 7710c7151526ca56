package ngsild_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func TestUpsertReadsEveryAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		status      int
		body, cause string
		invalid     bool
	}{
		"created":          {status: 201, body: `["urn:a"]`},
		"updated":          {status: 204},
		"207, no errors":   {status: 207, body: `{"success":["urn:a"],"errors":[]}`},
		"207 with errors":  {207, `{"errors":[{"entityId":"urn:a","error":{"title":"Bad","detail":"type changed","status":400}}]}`, "400 Bad for urn:a: type changed", true},
		"too large":        {413, `{"title":"Too large"}`, "413 Too large", true},
		"a proxy's page":   {502, `<h1>down</h1>`, "502 Bad Gateway: <h1>down</h1>", false},
		"a redirect":       {302, ``, "302 Found", false},
		"unreadable batch": {207, `<html>`, "partial result", false},
	} {
		t.Run(name, func(t *testing.T) {
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if got := r.Method + " " + r.RequestURI + " " + r.Header.Get("NGSILD-Tenant"); got != "POST /ngsi-ld/v1/entityOperations/upsert?options=update plant" {
					t.Errorf("request: %s", got)
				}
				w.Header().Set("Location", "/login")
				w.WriteHeader(c.status)
				_, _ = io.WriteString(w, c.body)
			}))
			defer server.Close()
			client, err := ngsild.NewClient(server.URL+"/ngsi-ld/v1/", nil)
			if err != nil {
				t.Fatal(err)
			}
			err = client.WithTenant("plant").Upsert(t.Context(), ngsild.Entity{ID: "urn:a", Type: "T"})
			if c.cause != "" {
				wantError(t, err, c.cause)
			} else if err != nil {
				t.Error(err)
			}
			if errors.Is(err, ngsild.ErrInvalid) != c.invalid {
				t.Errorf("%v: ErrInvalid should be %t", err, c.invalid)
			}
		})
	}
}

func TestNoBroker(t *testing.T) {
	var none *ngsild.Client
	if _, err := none.WithTenant("x").Entity(t.Context(), "urn:a"); !errors.Is(err, ngsild.ErrNoBroker) {
		t.Errorf("got %v", err)
	}
	_, err := ngsild.NewClient("orion:1026", nil)
	wantError(t, err, "must look like http://")
}
