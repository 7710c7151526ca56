package broker

import (
	"fmt"
	"strings"
	"testing"
)

func withX(attr string) string { return `{"id":"urn:a","type":"T","x":` + attr + `}` }

func observedAt(at string) string { return `{"type":"Property","value":1,"observedAt":"` + at + `"}` }

func TestValuesComeBack(t *testing.T) {
	for in, want := range map[string]string{
		`-3.80356167695194`:               `-3.803562`,
		`[1e-7, -1e-7, 100.0, 1.5E3, 10]`: `[0,0,100,1500,10]`,
		`9007199254740993`:                `9007199254740993`,
		`[5]`:                             `5`,
		`[[5]]`:                           `[5]`,
		`[]`:                              `[]`,
		`{"z":[5],"a":{"b":[0.1234567]}}`: `{"z":[5],"a":{"b":[0.123457]}}`,
		`{"gap":null,"ok":false}`:         `{"gap":null,"ok":false}`,
		`"0.1234567 \"\u00e9\\\n"`:        `"0.1234567 \"é\\\u000a"`,
	} {
		f := setUp(t, Options{})
		f.call(201, "POST /entities", withX(`{"type":"Property","value":`+in+`}`))
		f.get("/entities/urn:a?options=keyValues", withX(want))
	}
}

func TestAttributesAreNormalized(t *testing.T) {
	const point = `{"type":"Point","coordinates":[1,2]}`
	for in, want := range map[string]string{
		`true`:                         `{"type":"Property","value":true}`,
		`{"unitCode":"KEL","value":1}`: `{"type":"Property","value":1,"unitCode":"KEL"}`,
		`{"object":["urn:b","urn:c"]}`: `{"type":"Relationship","object":["urn:b","urn:c"]}`,
		`{"value":1,"quality":["ok"]}`: `{"type":"Property","value":1,"quality":{"type":"Property","value":"ok"}}`,
		point:                          `{"type":"GeoProperty","value":` + point + `}`,

		observedAt("2026-03-04"):                       observedAt("2026-03-04T00:00:00.000Z"),
		observedAt("2026-03-04T08:15:30"):              observedAt("2026-03-04T08:15:30.000Z"),
		observedAt("2026-03-04T08:15:30.999999+01:00"): observedAt("2026-03-04T07:15:30.999Z"),
	} {
		f := setUp(t, Options{})
		f.call(201, "POST /entities", withX(in))
		f.get("/entities/urn:a", withX(want))
	}
}

func TestConciseKeepsSubAttributes(t *testing.T) {
	f := setUp(t, Options{})
	doc := withX(`{"value":{"type":"window"},"quality":"ok","source":{"object":"urn:b"}}`)
	f.call(201, "POST /entities", doc)
	f.get("/entities/urn:a?options=concise", doc)
}

func TestRefusedEntities(t *testing.T) {
	f := setUp(t, Options{})
	for _, tt := range []struct {
		status      int
		body, cause string
	}{
		{400, `{"type":"T"}`, "entity id must be a string, but is missing"},
		{400, `{"id":"urn:a"}`, "entity type must be a string"},
		{400, `{"id":"press","type":"T"}`, "no colon"},
		{400, `{"id":"urn:a","type":"T","":1}`, "attribute name is empty"},
		{400, withX(`null`), `attribute "x": the value is null`},
		{400, withX(`{"value":[null]}`), "the value is null"},
		{400, withX(`{"value":1,"y":{"value":null}}`), `attribute "x": attribute "y": the value is null`},
		{400, withX(`{"type":"Property"}`), "the value is missing"},
		{400, withX(`{"type":"Number","value":1}`), `"Number" is not an attribute type`},
		{400, withX(`{"type":"GeoProperty","value":1}`), "GeoJSON"},
		{400, withX(`{"object":"north"}`), "no colon"},
		{400, withX(`{"object":"urn:b","value":1}`), `cannot have the member "value"`},
		{400, withX(`{"value":1,"unitCode":3}`), "unitCode must be a string"},
		{400, withX(`1e999`), "does not fit"},
		{400, withX(observedAt("2026-03-04T08:15:30.1234560Z")), "6 fractional digits"},
		{400, withX(observedAt("1601-01-01T00:00:00Z")), "before 1970"},
		{400, withX(observedAt("2026-02-30")), "ISO 8601"},
		{501, withX(`[{"value":1},{"value":2,"datasetId":"urn:d"}]`), "datasetId"},
		{501, withX(`{"languageMap":{"en":"hot"}}`), "attribute types"},
		{501, `{"id":"urn:a","type":["A","B"]}`, "several types"},
		{501, `{"id":"urn:a","type":"T","scope":"/plant"}`, "scopes"},
	} {
		f.refuses(tt.status, "POST /entities", tt.body, tt.cause)
	}
	for _, c := range "; \"<>\\^{}|`" {
		f.refuses(400, "POST /entities", fmt.Sprintf(`{"id":%q,"type":"T"}`, "urn:"+string(c)), fmt.Sprintf("character %q", c))
	}
	for _, c := range "=[]&?\"' \t\n\b" {
		f.refuses(400, "POST /entities", fmt.Sprintf(`{"id":"urn:a","type":"T",%q:1}`, string(c)), fmt.Sprintf("character %q", c))
	}
	f.call(201, "POST /entities", `{"id":"urn:é%/?#[]@!$&'()*+,=-._~","type":"T","a.b":1}`)
}

func TestCreateAndDelete(t *testing.T) {
	f := setUp(t, Options{})
	equal(t, "Location", f.call(201, "POST /entities", machine).Header().Get("Location"), "/ngsi-ld/v1/entities/urn:a")
	f.refuses(409, "POST /entities", machine, "urn:a already exists")
	f.call(204, "DELETE /entities/urn:a", "")
	f.refuses(404, "DELETE /entities/urn:a", "", "no entity urn:a")

	const slashed = `{"id":"http://plant/a","type":"T"}`
	f.call(201, "POST /entities", slashed)
	f.get("/entities/http:%2F%2Fplant%2Fa", slashed)
}

func TestListEntities(t *testing.T) {
	f := setUp(t, Options{})
	f.call(201, upsertUpdate, `[{"id":"urn:c","type":"A","x":1,"y":2},{"id":"urn:a","type":"A","x":5},{"id":"urn:b","type":"B","y":7}]`)
	for query, want := range map[string]string{
		"local=true":                "urn:c urn:a urn:b",
		"type=A":                    "urn:c urn:a",
		"type=A,B&limit=1&offset=1": "urn:a",
		"type=A&offset=9":           "",
		"id=urn:a,urn:b&type=B":     "urn:b",
		"idPattern=n:[ab]":          "urn:a urn:b",
		"attrs=y,z":                 "urn:c urn:b",
		"q=x>0;y<3":                 "urn:c",
		"q=x%3E4%7Cy%3E4":           "urn:a urn:b",
	} {
		equal(t, query, ids(t, f.call(200, "GET /entities?"+query, "").Body.String()), want)
	}
	f.get("/entities?type=A&attrs=y&options=keyValues", `[{"id":"urn:c","type":"A","y":2}]`)
}

func TestPaging(t *testing.T) {
	f := setUp(t, Options{})
	for i := range 25 {
		f.call(201, "POST /entities", fmt.Sprintf(`{"id":"urn:%d","type":"T"}`, i))
	}
	for query, want := range map[string]int{"": 20, "&limit=1000": 25, "&offset=20": 5, "&limit=0": 0} {
		w := f.call(200, "GET /entities?type=T&count=true"+query, "")
		equal(t, "page size for "+query, strings.Count(w.Body.String(), `"id"`), want)
		equal(t, "count for "+query, w.Header().Get("NGSILD-Results-Count"), "25")
	}
}
