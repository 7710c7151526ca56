package gateway_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/testkit"
)

const fast = `{"name":"fast","machine":"urn:m","window":5,"sensors":[{"node":"ns=2;s=Counter","attribute":"counter","sampling":"1ms"}]}`

func (p *plant) expect(want, method, path, body string) {
	p.t.Helper()
	status, text, _ := strings.Cut(want, " ")
	if got := p.call(method, path, body); !strings.HasPrefix(got, status) || !strings.Contains(got, text) {
		p.t.Errorf("%s %s %.100s: got %s, want %s", method, path, body, got, want)
	}
}

func TestASubscriptionIsAddedSurvivesARestartAndIsRemoved(t *testing.T) {
	const entity = "urn:m:subscription:fast"
	p := newPlant(t).start()
	p.expect("200 []", "GET", "/subscriptions", "")
	p.expect("201 "+entity, "POST", "/subscriptions", fast)
	p.expect("201 "+entity, "POST", "/subscriptions", "\uFEFF"+fast)
	p.expect("409 remove it first", "POST", "/subscriptions", strings.Replace(fast, "5", "6", 1))
	testkit.Await(t, "its connection", func() bool { return p.gateway.Machines()[1].Connected })
	p.produce(12)
	p.finish()
	p.start().produce(12)
	p.expect(`200 "sampling":"1ms"`, "GET", "/subscriptions/fast", "")
	p.expect("204", "DELETE", "/subscriptions/fast", "")
	p.expect("404 no such subscription", "DELETE", "/subscriptions/fast", "")
	testkit.Await(t, "its session's end", func() bool { sessions, _ := p.server.Held(); return sessions == 1 })
	p.finish()
	p.expectEveryRow(entity)
	p.start().expect("200 []", "GET", "/subscriptions", "")
}

func TestSubscriptionsThatAreRefused(t *testing.T) {
	p := newPlant(t).start()
	for want, change := range map[string][2]string{
		"400 a configured machine":           {"urn:m", "urn:other"},
		`400 unknown field \"endpoint\"`:     {`"window"`, `"endpoint":"opc.tcp://127.0.0.1:1","window"`},
		"400 cannot name":                    {"fast", "../fast"},
		"400 not a duration":                 {`"1ms"`, "1"},
		"400 window cannot be a JSON string": {"5", `"5"`},
		"400 not JSON":                       {"]}", ""},
		"400 not a node id":                  {"ns=2;s=", ""},
		"413 over 1 MiB":                     {"{", strings.Repeat(" ", 1<<20) + "{"},
	} {
		p.expect(want, "POST", "/subscriptions", strings.Replace(fast, change[0], change[1], 1))
	}
	testkit.Expect(t, "401", p.url+"/subscriptions", fast)
	for i := range 8 {
		p.expect("201", "POST", "/subscriptions", strings.Replace(fast, "fast", fmt.Sprint(i), 1))
	}
	p.expect("400 which is the limit", "POST", "/subscriptions", fast)
}

func TestStoredSubscriptions(t *testing.T) {
	p := newPlant(t)
	store := func(text string) { testkit.Write(t, gateway.Folder(p.config.Data), "subscriptions.json", text) }
	for text, cause := range map[string]string{`{"version":2}`: "format version 2", `{"version":1,"subscr`: filepath.Join("gateway", "subscriptions.json")} {
		store(text)
		g, _ := gateway.New(p.config)
		testkit.WantError(t, g.Open(), cause)
	}
	store(`{"version":1,"subscriptions":[` + fast + "," + strings.NewReplacer("fast", "orphan", "urn:m", "urn:gone").Replace(fast) + `]}`)
	if p.start(); len(p.gateway.Machines()) != 2 {
		t.Errorf("one of them should run: %+v", p.gateway.Machines())
	}
	p.expect("200 urn:m:subscription:fast", "GET", "/subscriptions/fast", "")
	p.expect("200 urn:gone", "GET", "/subscriptions/orphan", "")
}
