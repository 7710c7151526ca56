package console_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/gateway/command"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/ngsild"
	"github.com/pipit-fn/pipit/runtime/skylark"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

const press = "urn:ngsi-ld:Machine:press-1"

func TestAMachinesNewsComeFromTheBroker(t *testing.T) {
	s := newSite(t)
	s.expect("machine?id="+press, "", "404 ", "no machine")
	speed := must(ngsild.Command{Machine: press, Name: "speed", Arguments: []string{"1.5"}, ID: "c1", IssuedAt: began, Deadline: windowStart(9)}.Entity("operator"))
	s.write(machine(press, 1), result(press, 1, 0.5), speed)
	s.await("machines", `"verdict":"normal","levels":[50]`)
	s.await("machine?id="+press, `"values":[100,null,101]`)
	first := s.expect("machine?id="+press, "", `"unit":"KEL"`, `"score":0.5`, `"text":"speed 1.5"`)

	after := "machine?id=" + press + "&after=" + regexp.MustCompile(`"cursor":(\d+)`).FindStringSubmatch(first)[1]
	s.expect(after, "", `"frames":[],"verdicts":[]`)
	s.write(machine(press, 2), ngsild.Entity{ID: speed.ID + ":outcome", Type: command.OutcomeType, Attributes: map[string]ngsild.Attribute{
		"speed": must(ngsild.NewProperty(command.Outcome{ID: "c1", Status: command.Refused, Cause: "too fast"})),
	}})
	s.await(after, `"status":"refused","cause":"too fast"`)
	s.await(after, `"values":[200,null,201]`)
	if got := s.call(after, ""); strings.Count(got, `"sensors"`) != 1 {
		t.Errorf("want only the new window, once: %s", got)
	}
}

func TestAlarmsAreAcknowledgedThroughTheirFunction(t *testing.T) {
	s := newSite(t)
	s.raise(press)
	s.expect("alarms?only=counts", "", `{"raised":1,"acknowledged":0,"incidents":[]}`)
	order := `{"action":"acknowledge","alarm":"` + press + `:anomaly:alarm","by":"night shift","incident":%d}`
	s.expect("alarms", fmt.Sprintf(order, 2), "422 ", "is at incident 1")
	s.expect("alarms", fmt.Sprintf(order, 1), "200 ")
	s.expect("alarms", "", `"raised":0,"acknowledged":1`, `"acknowledgedBy":"night shift"`)
	s.expect("entity?id="+press+":anomaly:alarm", "", `"name":"status","kind":"Property","value":"acknowledged"`)
	if _, err := s.broker.Do(t.Context(), http.MethodDelete, "/entities/"+press+":anomaly:alarm", nil); err != nil {
		t.Fatal(err)
	}
	s.await("alarms", `"acknowledged":0`)
}

func TestAnotherTenantsMachinesAndAlarmsAreNotShown(t *testing.T) {
	s := newSite(t)
	s.console.Observe(machine(press, 1))
	s.raise(press)
	s.expect("alarms", "", `"raised":1`)
	for _, want := range []string{press, `"machines":[]`} {
		if err := s.console.Reload(s.config); err != nil {
			t.Fatal(err)
		}
		s.expect("machines", "", want)
		s.config.Broker.Tenant = "other"
	}
	s.expect("alarms", "", `"incidents":[]`)
}

func TestProvidersAreCountedFromTheirAttempts(t *testing.T) {
	s := newSite(t)
	s.expect("providers", "", `"attempts":[],"decisions":[]`, `"medianMs":null`)
	s.raise(press)
	s.expect("providers?function=alarm", "", `"name":"hall","served":3,"failed":0`, `"warm":1`, `"estimate":{`, `"reason":"first"`)
	s.expect("providers?function=vent", "", `"served":0`)
	s.expect("providers?only=unusual", "", `"decisions":[]`)
	s.refusal.Store(new("no"))
	if _, err := s.proxy.Invoke(t.Context(), proxy.Request{Function: "vent"}); err != nil {
		t.Fatal(err)
	}
	s.expect("providers?only=unusual", "", `"function":"vent"`)
}

func TestEntitiesAreListedInPagesAndFound(t *testing.T) {
	s := newSite(t)
	s.expect("types", "", "200 []")
	for i := range 60 {
		s.write(machine(fmt.Sprintf("urn:ngsi-ld:Machine:m.%02d", i), 1))
	}
	s.write(result(press, 1, 2))
	s.expect("types", "", `["AnomalyResult","Machine"]`)
	s.expect("entities?type=Machine", "", `m.49"`, `"next":50`)
	s.expect("entities?type=Machine&offset=50", "", `m.59"`, `"next":0`)
	s.expect("entities?type=Machine&find=m.5", "", `[{"id":"urn:ngsi-ld:Machine:m.50"`)
	s.expect("entities?type=Machine&find=(.5", "", `"entities":[]`)
	s.expect("entity?id=urn:ngsi-ld:Machine:m.07", "", "window 1, with 3 samples; last value 101")
	s.expect("entity?id=urn:ngsi-ld:Machine:none", "", "404 ")
	s.expect("entity?id=..", "", "400 ")
}

func TestOnlyStateIsReadFromRedis(t *testing.T) {
	s := newSite(t)
	s.raise(press)
	output := skylark.Key{Chain: skylark.ChainID("a run"), Storage: "tower", Function: skylark.FunctionID("vent")}.String()
	for _, key := range []string{output, "someone-elses"} {
		if err := s.redis.Set(key, "12345"); err != nil {
			t.Fatal(err)
		}
	}
	list := s.expect("states", "", `"function":"alarm:shared","entity":"`+press+`:anomaly:alarm"`, `"function":"vent","run"`, `"more":false`)
	if strings.Contains(list+s.call("states?find=PRESS", ""), "someone") || strings.Contains(s.expect("states?find=PRESS", "", press), "vent") {
		t.Errorf("too much is listed: %s", list)
	}
	s.expect("state?key="+url.QueryEscape(regexp.MustCompile(`pipit:v1:\{alarm:shared[^"]*`).FindString(list)), "", `"commits":`, "raisedAt")
	s.expect("state?key="+output, "", `"bytes":5`)
	s.expect("state?key=someone-elses", "", "400 ")
	s.redis.Del(output)
	s.expect("state?key="+output, "", "404 ")
}

func TestDeadLettersAreReplayedAndDeleted(t *testing.T) {
	s := newSite(t)
	first, second := s.bury("urn:ngsi-ld:Oven:1", "stuck"), s.bury("urn:ngsi-ld:Oven:2", "stuck")
	s.bury("urn:ngsi-ld:Oven:3", "stuck")
	s.expect("letters", "", `"held":3`, `"letters":[{"id":"`+s.bridge.Letters("")[2].ID)
	for _, order := range []string{`{}`, `{"id":".."}`, `{"trigger":"ovens"}`, `{"al":true}`} { // none of which may mean all
		s.expect("letters/delete", order, "400 ")
	}
	s.expect("letters/delete", `{"id":"none"}`, "404 ")
	s.expect("letters/delete", `{"all":true,"trigger":"other"}`, `{"count":0}`)
	s.expect("letters/delete", `{"id":"`+first.ID+`"}`, `{"count":1}`)
	s.expect("letter?id="+second.ID, "", "stuck", `"status":422`)
	s.refusal.Store(new(""))
	s.expect("letters/replay", `{"all":true}`, `{"count":2}`)
	testkit.Await(t, "the replays", func() bool { return s.vented.Load() == 2 })

	s.config.Token = "not the bridge's" // whose 401 must not sign the page out
	if err := s.console.Reload(s.config); err != nil {
		t.Fatal(err)
	}
	if got := s.call("letters", "", "Authorization", "Bearer "+s.config.Token); !strings.HasPrefix(got, `502 {"error":"the bridge answered 401`) {
		t.Error(got)
	}
}

func TestWhatIsNotConfiguredIsNamed(t *testing.T) {
	s := newSite(t)
	if err := s.console.Reload(config.Config{Providers: s.config.Providers}); err != nil {
		t.Fatal(err)
	}
	s.expect("layout", "", `"guarded":false,"broker":false,"redis":false,"bridge":false`)
	for route, key := range map[string]string{"machines": "broker.url", "alarms": "broker.url", "types": "broker.url", "states": "state.redis", "letters": "bridge.url"} {
		s.expect(route, "", "404 ", key)
	}
}
