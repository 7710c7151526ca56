package bridge

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/query"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func mustScan(t *testing.T, attributes string) entity {
	t.Helper()
	e, err := scan(`{"id":"urn:a","type":"T",` + attributes + `}`)
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func TestScanAgreesWithTheRuntime(t *testing.T) {
	const stamp = `"windowStamp":{"type":"Property","value":{"epoch":"e","seq":2}}`
	for _, attributes := range []string{
		`"flow":1`,
		stamp,
		`"windowStamp":{"epoch":"e","seq":2}`,
		`"windowStamp":[{"type":"Property","value":{"epoch":"e","seq":2}}]`,
		`"windowStamp":{"value":{"epoch":"e","seq":2,"partial":true}}`,
		`"windowStamp":{"value":{"epoch":"e","seq":0}}`,
		`"windowStamp":{"value":"e"}`,
		stamp + `,"flow":{"value":{"epoch":"e","seq":2,"slots":10}}`,
		stamp + `,"flow":{"value":{"epoch":"e", "seq" : 3,"slots":10}}`,
		stamp + `,"flow":{"value":{"epoch":"older","seq":900,"slots":10}}`,
		stamp + `,"flow":{"value":1,"sample":{"value":{"epoch":"e","seq":3}}}`,
		stamp + `,"note":{"value":"\"seq\":9"}`,
		stamp + `,"resultStamp":{"value":{"epoch":"r","seq":1}},"flow":{"value":{"epoch":"e","seq":3,"slots":10}}`,
		`"flow":{"value":{"epoch":"e","seq":7}}`,
	} {
		e := mustScan(t, attributes)
		var whole ngsild.Entity
		if err := json.Unmarshal([]byte(e.raw), &whole); err != nil {
			t.Fatal(err)
		}
		if want, _ := whole.Stamp(); e.stamp != want || e.partial != whole.Partial() {
			t.Errorf("%s: %v, partial %t; want %v, %t", attributes, e.stamp, e.partial, want, whole.Partial())
		}
	}
}

func TestQReadsAnEntityAsTheBrokerDoes(t *testing.T) {
	e := mustScan(t, `"t":{"type":"Property","value":71.25,"unitCode":"CEL","quality":{"type":"Property","value":"ok"}},
		"on*":{"value":true},"line":{"object":"urn:north"},"w":{"value":{"held":{"value":9},"values":[1,2]}}`)
	for q, want := range map[string]bool{
		`t>70;t.unitCode=="CEL";t.quality=="ok"`: true, `on*==true`: true, `line==urn:north`: true, `w[held.value]==9`: true, `w[values];!none`: true,
		`t>72`: false, `o*`: false, `w.held`: false, `w[held]==9`: false, `t.value>0`: false,
	} {
		if filter, err := query.Parse(q); err != nil || filter(e.find) != want {
			t.Errorf("%s is not %t: %v", q, want, err)
		}
	}
}

func TestAFingerprintIsOfContentAlone(t *testing.T) {
	of := func(attributes string) uint64 {
		return mustScan(t, attributes).fingerprint(func(string) bool { return true })
	}
	want := of(`"a":{"type":"Property","value":[1,2]},"b":3`)
	if of(`"@context":"x", "b" : 3, "a" : { "value" : [ 1, 2 ], "type" : "Property" }`) != want {
		t.Error("order and spacing count")
	}
	if of(`"a":{"type":"Property","value":[2,1]},"b":3`) == want || of(`"b":{"type":"Property","value":[1,2]},"a":3`) == want {
		t.Error("a change does not count")
	}
	// Orion-LD notifies a time as it was written, and lists it in milliseconds of UTC.
	at := func(time string) uint64 { return of(`"a":{"value":1,"observedAt":"` + time + `"}`) }
	if listed := at("2026-03-04T08:00:00.000Z"); at("2026-03-04T09:00:00+01:00") != listed || at("2026-03-04T08:00:00.000400Z") != listed {
		t.Error("the spelling of a time counts")
	} else if at("2026-03-04T08:00:00.001Z") == listed {
		t.Error("a later time does not count")
	}
}

func TestOnlyAnEventEndsTheQuiet(t *testing.T) {
	now := time.Now()
	s := &source{sourceID: sourceID{route: &route{Trigger: Trigger{RemindAfter: time.Minute}}}}
	never := s.quiet(now)
	s.heard = now
	soon, later := s.quiet(now.Add(59*time.Second)), s.quiet(now.Add(time.Minute))
	s.waiting.Add(1)
	if !never || soon || !later || s.quiet(now.Add(time.Hour)) {
		t.Errorf("quiet with no event: %t; soon after one: %t; later: %t; and never with one waiting", never, soon, later)
	}
}
