package broker

import (
	"strings"
	"testing"
)

const (
	sendLD    = "Content-Type: application/ld+json"
	plantLink = `<https://example.org/plant.jsonld>; rel="http://www.w3.org/ns/json-ld#context"; type="application/ld+json"`
	machineLD = `{"id":"urn:a","type":"Machine","@context":"https://example.org/plant.jsonld"}`
)

func TestRefusedURLs(t *testing.T) {
	f := setUp(t, Options{})
	for _, tt := range []struct {
		status      int
		line, cause string
	}{
		{400, "GET /entities//urn:a", "double slash"},
		{400, "GET /entities?type=T&colour=red", `no URL parameter "colour"`},
		{400, "GET /entities/urn:a?limit=1", `no URL parameter "limit"`},
		{400, "GET /entities?type=", `"type" is empty`},
		{400, "GET /entities?type=A&type=B", "twice"},
		{400, "GET /entities?type=%zz", "invalid URL escape"},
		{400, "GET /entities?type=T&options=update", `no option "update"`},
		{400, "GET /entities/urn:a?options=keyValues,concise", "more than one format"},
		{400, "GET /entities", "too broad"},
		{400, "GET /entities?id=urn:a,b", `"b" is not a URI`},
		{400, `GET /entities?idPattern=\d`, "idPattern"},
		{400, "GET /entities?type=T&limit=1001", "maximum of 1000"},
		{400, "GET /entities?type=T&limit=0", "needs count=true"},
		{400, "GET /entities?type=T&offset=-1", "offset"},
		{400, "GET /subscriptions?count=yes", "true or false"},
		{400, "GET /entities/press", "no colon"},
		{404, "GET /entities/urn:a", "no entity urn:a"},
		{404, "DELETE /subscriptions/urn:s", "no subscription urn:s"},
		{404, "GET /things", "no service"},
		{405, "GET /entityOperations/upsert", "takes POST"},
		{501, "GET /entities?type=T&georel=near", "georel"},
		{501, "GET /entities/urn:a?options=sysAttrs", "sysAttrs"},
		{501, "PATCH /entities/urn:a", "PATCH"},
		{501, "PATCH /entities/urn:a/attrs/x", "/attrs/x"},
		{501, "POST /entityOperations/create", "/create"},
		{501, "GET /temporal/entities", "/temporal"},
	} {
		f.refuses(tt.status, tt.line, "", tt.cause)
	}
}

func TestRefusedBodiesAndHeaders(t *testing.T) {
	f := setUp(t, Options{})
	for _, tt := range []struct {
		status      int
		body, cause string
		headers     []string
	}{
		{400, "", "unexpected end", nil},
		{400, `{"id":}`, "invalid character", nil},
		{400, "{}", "nothing in it", nil},
		{400, "[" + machine + "]", "must be an object, but is an array", nil},
		{400, `{"id":"urn:a","id":"urn:b"}`, `two members named "id"`, nil},
		{400, machineLD, "needs Content-Type application/ld+json", nil},
		{400, machine, "needs an @context", []string{sendLD}},
		{400, machineLD, "Link header cannot", []string{sendLD, "Link: " + plantLink}},
		{400, machine, "<URL>", []string{"Link: plant.jsonld"}},
		{400, machine, "forbidden character ':'", []string{"NGSILD-Tenant: urn:plant"}},
		{400, machine, "longer than 50", []string{"NGSILD-Tenant: " + strings.Repeat("t", 51)}},
		{400, machine, "differ", []string{"NGSILD-Tenant: a", "Fiware-Service: b"}},
		{406, machine, "text/html", []string{"Accept: text/html"}},
		{413, machine + strings.Repeat(" ", 1<<20-len(machine)+1), "1048576", nil},
		{415, machine, "text/plain", []string{"Content-Type: text/plain"}},
		{501, machine, "geo+json", []string{"Accept: application/geo+json"}},
	} {
		f.refuses(tt.status, "POST /entities", tt.body, tt.cause, tt.headers...)
	}
	f.call(201, "POST /entities", machine+strings.Repeat(" ", 1<<20-len(machine)))
}

func TestContext(t *testing.T) {
	f := setUp(t, Options{})
	f.call(201, "POST /entities", machineLD, sendLD+"; charset=utf-8")
	f.call(204, upsertUpdate, "["+machine+"]", "Link: "+plantLink)
	f.call(204, upsertUpdate, "["+machineLD+"]", sendLD)
	f.call(207, upsertUpdate, "["+machineLD+"]")
	f.call(207, upsertUpdate, "["+machine+"]", sendLD)
	f.call(400, upsertUpdate, "["+machineLD+"]", sendLD, "Link: "+plantLink)

	f.get("/entities/urn:a", machineLD, "Accept: application/ld+json", "Link: "+plantLink)
	f.get("/entities/?type=Machine", "["+machineLD+"]", "Accept: application/ld+json", "Link: "+plantLink)
	w := f.call(200, "GET /entities/urn:a", "", "Link: "+plantLink)
	equal(t, "body", w.Body.String(), machine)
	equal(t, "Link", w.Header().Get("Link"), plantLink)
}

func TestTenants(t *testing.T) {
	const plant = "NGSILD-Tenant: plant_a"
	f := setUp(t, Options{})
	contains(t, "read", f.call(404, "GET /entities?type=Machine", "", plant).Body.String(), "NonExistingTenant")
	f.refuses(404, "PATCH /entities/urn:a/attrs", `{"x":1}`, "plant_a", plant)
	f.call(201, upsertUpdate, "["+machine+"]", plant)
	f.get("/entities/urn:a", machine, plant)
	f.get("/entities?type=Machine", "[]")
}

func TestCapacity(t *testing.T) {
	const plant = "NGSILD-Tenant: a"
	f := setUp(t, Options{})
	f.capacity = capacity{tenants: 1, entities: 1, subscriptions: 1}
	sub := subscriptionTo(neverUsed, watchX, "")
	f.call(201, "POST /subscriptions", sub, plant)
	f.refuses(507, "POST /subscriptions", strings.Replace(sub, "urn:s", "urn:t", 1), "limit is 1", plant)
	f.call(201, "POST /entities", machine, plant)
	f.refuses(507, "POST /entities", machine, `tenant "b"`, "NGSILD-Tenant: b")

	const other = `{"id":"urn:b","type":"Machine"}`
	f.refuses(507, "POST /entities", other, "entity urn:b", plant)
	got := f.call(207, upsertUpdate, "["+machine+","+other+"]", plant).Body.String()
	contains(t, "upsert", got, `"success":["urn:a"]`)
	contains(t, "upsert", got, `"status":507`)
	f.call(204, "DELETE /entities/urn:a", "", plant)
	f.call(201, "POST /entities", other, plant)
}
