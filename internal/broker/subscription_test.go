package broker

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

const (
	watchX    = `"watchedAttributes":["x"]`
	patchSub  = "PATCH /subscriptions/urn:s"
	neverUsed = "http://127.0.0.1" // for subscriptions that no write matches
)

// subscriptionTo returns the subscription urn:s. Any notification fields end in a comma.
func subscriptionTo(uri, fields, notificationFields string) string {
	return fmt.Sprintf(`{"id":"urn:s","type":"Subscription",%s,"notification":{%s"endpoint":{"uri":%q}}}`,
		fields, notificationFields, uri)
}

type health struct {
	Status       string
	IsActive     bool
	Notification counters
}

type counters struct {
	Status                                    string
	TimesSent, TimesFailed, ConsecutiveErrors int
	LastErrorReason                           string
}

func (f *fixture) health() health {
	f.t.Helper()
	return decode[health](f.t, f.call(200, "GET /subscriptions/urn:s", "").Body.String())
}

// writeX creates the entity urn:a with the attribute x, and deletes it again.
func (f *fixture) writeX(headers ...string) {
	f.t.Helper()
	f.call(201, "POST /entities", withX("1"), headers...)
	f.call(204, "DELETE /entities/urn:a", "")
}

func TestSubscriptionLifeCycle(t *testing.T) {
	f := setUp(t, Options{})
	body := subscriptionTo(neverUsed, watchX+`,"name":"n","expires":"2030-01-01","status":"ignored"`, `"timesSent":9,`)
	equal(t, "Location", f.call(201, "POST /subscriptions", body).Header().Get("Location"), "/ngsi-ld/v1/subscriptions/urn:s")
	f.refuses(409, "POST /subscriptions", body, "urn:s already exists")

	const shown = `{"id":"urn:s","type":"Subscription","watchedAttributes":["x"],"subscriptionName":"n",` +
		`"expiresAt":"2030-01-01T00:00:00.000Z","notification":{"endpoint":{"uri":"http://127.0.0.1"},` +
		`"format":"normalized","status":"ok"},"status":"active","isActive":true,"origin":"cache"}`
	f.refuses(400, patchSub, shown, "origin")
	f.refuses(400, patchSub, `{"id":"urn:other"}`, "cannot change")
	f.refuses(400, patchSub, `{"isActive":false,"notification":{"format":"concise"}}`, "endpoint is missing")
	f.get("/subscriptions/urn:s", shown)
	f.get("/subscriptions", "["+shown+"]")

	f.call(204, patchSub, `{"isActive":false}`)
	f.call(204, patchSub, `{"name":"m"}`)
	f.get("/subscriptions/urn:s", strings.NewReplacer(`"n"`, `"m"`, `"active"`, `"paused"`, "true", "false").Replace(shown))

	f.call(204, "DELETE /subscriptions/urn:s", "")
	f.refuses(404, patchSub, `{"isActive":true}`, "no subscription urn:s")
	w := f.call(201, "POST /subscriptions", strings.Replace(body, `"id":"urn:s",`, "", 1))
	contains(t, "Location without an id", w.Header().Get("Location"), "/subscriptions/urn:ngsi-ld:Subscription:")
}

func TestRefusedSubscriptions(t *testing.T) {
	with := func(fields string) string { return subscriptionTo(neverUsed, fields, "") }
	edited := func(from, to string) string { return strings.Replace(with(watchX), from, to, 1) }
	inEndpoint := func(field string) string { return edited(`"uri"`, field+`,"uri"`) }
	f := setUp(t, Options{})
	for _, tt := range []struct {
		status      int
		body, cause string
	}{
		{400, `{"type":"Subscription",` + watchX + `}`, "notification is missing"},
		{400, edited("Subscription", "Machine"), "must be Subscription"},
		{400, edited("urn:s", "s"), "no colon"},
		{400, with(`"q":"x>1"`), "entities or watchedAttributes"},
		{400, with(`"entities":[]`), "entities is empty"},
		{400, with(`"entities":[{"id":"urn:a"}]`), "entities.type is missing"},
		{400, with(`"entities":[{"type":"T","idPattern":"("}]`), "idPattern"},
		{400, with(`"watchedAttributes":["a b"]`), "forbidden character"},
		{400, with(watchX + `,"q":"x>"`), `q "x>"`},
		{400, with(watchX + `,"throttling":-1`), "negative"},
		{400, with(watchX + `,"isActive":"yes"`), "isActive must be a boolean"},
		{400, with(watchX + `,"expiresAt":"soon"`), "expiresAt"},
		{400, with(watchX + `,"jsonldContext":"urn:c"`), "jsonldContext is not a known field"},
		{400, with(watchX + `,"timeInterval":5`), "timeInterval cannot"},
		{400, subscriptionTo("bridge:8080", watchX, ""), "not an http"},
		{400, subscriptionTo(neverUsed, watchX, `"format":"xml",`), `not "xml"`},
		{400, inEndpoint(`"timeout":1`), "endpoint.timeout"},
		{400, inEndpoint(`"accept":"text/plain"`), "text/plain"},
		{400, inEndpoint(`"receiverInfo":[{"key":"a b","value":"c"}]`), "valid HTTP header"},
		{400, inEndpoint(`"receiverInfo":[{"key":"a","value":"b\r\nc"}]`), "valid HTTP header"},
		{400, inEndpoint(`"receiverInfo":[{}` + strings.Repeat(",{}", 40) + `]`), "more than 40"},
		{501, with(`"entities":[{"type":"T"}],"timeInterval":5`), "timeInterval"},
		{501, with(watchX + `,"geoQ":{}`), "geoQ"},
		{501, with(watchX + `,"notificationTrigger":["entityDeleted"]`), "notificationTrigger"},
		{501, subscriptionTo(neverUsed, watchX, `"showChanges":true,`), "showChanges"},
		{501, subscriptionTo("mqtt://127.0.0.1/topic", watchX, ""), "MQTT"},
	} {
		f.refuses(tt.status, "POST /subscriptions", tt.body, tt.cause)
	}
	f.call(201, "POST /subscriptions", subscriptionTo(neverUsed, watchX, `"showChanges":false,`))
}

func TestMatching(t *testing.T) {
	const write = `[{"id":"urn:b","type":"B","x":9},{"id":"urn:a","type":"A","y":1},{"id":"urn:ab","type":"A","x":2}]`
	for fields, want := range map[string]string{
		`"entities":[{"type":"A"}]`:                                        "urn:a urn:ab",
		`"entities":[{"type":"A","id":"urn:a"}]`:                           "urn:a",
		`"entities":[{"type":"A","idPattern":"b"}]`:                        "urn:ab",
		`"entities":[{"type":"A","id":"urn:b"},{"type":"B","id":"urn:a"}]`: "urn:b urn:a",
		`"entities":[{"type":"C"}]`:                                        "",
		`"entities":[{"type":"A"}],"q":"x>5"`:                              "urn:a", // by its stored x
		`"watchedAttributes":["y"]`:                                        "urn:a", // though y is unchanged
		watchX:                                                             "urn:b urn:ab",
		watchX + `,"isActive":false`:                                       "",
	} {
		f, s := setUp(t, Options{}), newSubscriber(t, nil)
		f.call(201, "POST /entities", `{"id":"urn:a","type":"A","x":7,"y":1}`)
		f.call(201, "POST /subscriptions", subscriptionTo(s.URL, fields, ""))
		f.call(201, upsertUpdate, write, "NGSILD-Tenant: other")
		f.call(201, upsertUpdate, write)
		equal(t, fields, s.notified(), want)
	}
}

func TestWhichWritesNotify(t *testing.T) {
	f, s := setUp(t, Options{}), newSubscriber(t, nil)
	f.call(201, "POST /subscriptions", subscriptionTo(s.URL, watchX, ""))
	for _, tt := range []struct {
		status           int
		line, body, want string
	}{
		{201, "POST /entities", withX("1"), "urn:a"},
		{409, "POST /entities", withX("1"), ""},
		{204, "POST /entities/urn:a/attrs", `{"x":2}`, "urn:a"},
		{204, "POST /entities/urn:a/attrs", `{"y":2}`, ""},
		{204, "PATCH /entities/urn:a/attrs", `{"x":2}`, "urn:a"},
		{207, "PATCH /entities/urn:a/attrs", `{"x":null,"y":3}`, ""},
		{207, upsertUpdate, "[" + withX("null") + "]", ""},
		{204, "DELETE /entities/urn:a", "", ""},
	} {
		f.call(tt.status, tt.line, tt.body)
		equal(t, tt.line+" "+tt.body, s.notified(), tt.want)
	}
}

func TestThrottlingDrops(t *testing.T) {
	f, s := setUp(t, Options{}), newSubscriber(t, nil)
	f.call(201, "POST /subscriptions", subscriptionTo(s.URL, watchX+`,"throttling":0.5`, ""))
	for i, want := range []string{"urn:0", "", "urn:2", "", "urn:4"} {
		f.call(201, "POST /entities", fmt.Sprintf(`{"id":"urn:%d","type":"T","x":1}`, i))
		equal(t, "notified", s.notified(), want)
		f.clock = f.clock.Add(250 * time.Millisecond)
	}
}

func TestExpiryIsNoticedAtAWrite(t *testing.T) {
	f, s := setUp(t, Options{}), newSubscriber(t, nil)
	f.call(201, "POST /subscriptions", subscriptionTo(s.URL, watchX+`,"expiresAt":"2026-03-05"`, ""))
	f.clock = f.clock.Add(24 * time.Hour)
	equal(t, "status before a write", f.health().Status, "active")
	f.writeX()
	equal(t, "status after it", f.health().Status, "expired")
	equal(t, "notified", s.notified(), "")

	f.call(204, patchSub, `{"expiresAt":"2027-01-01"}`)
	f.writeX()
	equal(t, "notified once extended", s.notified(), "urn:a")
}
