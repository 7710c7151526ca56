package broker

import (
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestWrites(t *testing.T) {
	const (
		upsert = "POST /entityOperations/upsert"
		post   = "POST /entities/urn:a/attrs"
		patch  = "PATCH /entities/urn:a/attrs"
		before = `{"id":"urn:a","type":"T","x":{"value":1,"unitCode":"KEL"},"y":2}`
		newX   = `{"id":"urn:a","type":"T","x":3,"y":2}`
	)
	for _, tt := range []struct {
		name, line, body string
		status           int
		response, after  string
	}{
		{"replace is the default", upsert, `[{"id":"urn:a","type":"T","x":3}]`, 204, "", withX("3")},
		{"update swaps an attribute whole", upsertUpdate, `[{"id":"urn:a","type":"T","x":3}]`, 204, "", newX},
		{
			"only created ids are listed, once", upsertUpdate,
			`[{"id":"urn:b","type":"T"},{"id":"urn:a","type":"T"},{"id":"urn:b","type":"T"}]`, 201, `["urn:b"]`, before,
		},
		{
			"a repeated id is applied in order", upsertUpdate,
			`[{"id":"urn:a","type":"T","x":7,"z":8},{"id":"urn:a","type":"T","x":3}]`, 204, "",
			`{"id":"urn:a","type":"T","x":3,"y":2,"z":8}`,
		},
		{"update keeps the type", upsertUpdate, "[" + machine + "]", 207, "needs options=replace", before},
		{"the default keeps the type", upsert, "[" + machine + "]", 207, `"success":[]`, before},
		{"replace changes the type", upsert + "?options=replace", "[" + machine + "]", 204, "", machine},
		{
			"one error for each id", upsertUpdate,
			`[{"id":"urn:b","type":"T","x":null},{"id":"urn:a","type":"T","x":3},{"id":"urn:b"}]`, 207,
			`{"success":["urn:a"],"errors":[{"entityId":"urn:b","error":{"type":"https://uri.etsi.org/ngsi-ld/errors/BadRequestData",` +
				`"title":"Bad request data","detail":"attribute \"x\": the value is null","status":400}}]}`, newX,
		},
		{"not an entity", upsert, `[1]`, 207, "an entity must be an object", before},
		{"not an array", upsert, machine, 400, "must be an array", before},
		{"empty batch", upsert, `[]`, 400, "nothing in it", before},
		{"both options", upsertUpdate + ",replace", "[" + machine + "]", 400, "exclude", before},

		{"POST adds and overwrites", post, `{"z":8,"x":3}`, 204, "", `{"id":"urn:a","type":"T","x":3,"y":2,"z":8}`},
		{"POST in part", post, `{"x":3,"z":null}`, 207, `"updated":["x"]`, newX},
		{"POST of another id", post, `{"id":"urn:b","x":3}`, 400, "cannot change", before},
		{"POST to no entity", "POST /entities/urn:b/attrs", `{"x":3}`, 404, "no entity urn:b", before},
		{"PATCH overwrites", patch, `{"id":"urn:a","x":3}`, 204, "", newX},
		{
			"PATCH does not add", patch, `{"x":3,"z":8}`, 207,
			`{"updated":["x"],"notUpdated":[{"attributeName":"z","reason":"the entity urn:a has no attribute \"z\""}]}`, newX,
		},
		{"a lone failure has its own status", patch, `{"z":8}`, 404, "no attribute", before},
		{"two failures do not", patch, `{"z":8,"w":9}`, 207, `"updated":[]`, before},
	} {
		t.Run(tt.name, func(t *testing.T) {
			f := setUp(t, Options{})
			f.call(201, "POST /entities", before)
			contains(t, "response", f.call(tt.status, tt.line, tt.body).Body.String(), tt.response)
			f.get("/entities/urn:a?options=concise", tt.after)
		})
	}
}

func TestConcurrentUpsertsLoseAttributes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := setUp(t, Options{StoreLatency: 2 * time.Second})
		f.call(201, "POST /entities", withX("1"))

		// On the fake clock the upserts read at 0 s and 1 s, and replace at 2 s and 3 s.
		var first sync.WaitGroup
		first.Go(func() { f.call(204, upsertUpdate, `[{"id":"urn:a","type":"T","lost":2}]`) })
		time.Sleep(time.Second)
		f.call(204, upsertUpdate, `[{"id":"urn:a","type":"T","kept":3}]`)
		first.Wait()

		f.get("/entities/urn:a?options=keyValues", `{"id":"urn:a","type":"T","x":1,"kept":3}`)
	})
}

// BenchmarkUpsert writes what the gateway does: a window for each of four sensors.
func BenchmarkUpsert(b *testing.B) {
	body := `[{"id":"urn:a","type":"Machine"`
	for _, sensor := range []string{"a", "b", "c", "d"} {
		body += `,"` + sensor + `":{"type":"Property","observedAt":"2026-03-04T08:15:30.050Z","value":{"seq":1,` +
			`"values":[` + strings.Repeat("1811.2578125,", 9) + `0],` +
			`"times":[` + strings.Repeat(`"2026-03-04T08:15:30.050Z",`, 9) + `""]}}`
	}
	body += "}]"
	broker := New(Options{})
	for b.Loop() {
		w := httptest.NewRecorder()
		if broker.ServeHTTP(w, newRequest(upsertUpdate, body)); w.Code > 204 {
			b.Fatal(w.Body)
		}
	}
}
