package alarm_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/faastest"
)

func TestIncidents(t *testing.T) {
	for _, c := range []struct {
		about, script, want string
		incidents           int
	}{
		{"an anomaly", "nAAAAnnnnnn", "...a.....c.", 1},
		{"too few in a row", "AAnAAnAAn", ".........", 0},
		{"a score near the threshold", "AAAnnnnAnnnnAnnnnn", "..a..............c", 1},
		{"unknown says nothing", "A?A?A???nnnn?n", "....a........c", 1},
		{"acknowledged", "AAAkAAnnnnnAAA", "..ak......c..a", 2},
		{"acknowledged once it is over", "AAAnnnnnk", "..a....cc", 1},
		{"cleared too soon", "AAAxAAA", "..ac..a", 2},
		{"silence", "n-------nnnnnn", ".....s......c.", 1},
		{"a short pause", "n----n----n", "...........", 0},
		{"windows that cannot be judged", "n??????nnn?nnnnn", ".....u.........c", 1},
		{"a model that needs some windows after a silence", "n------??nnnnn", ".....s.......c", 1},
		{"silence, and then bad sensors", "n-----??????", ".....s.....u", 1},
		{"an anomaly that stops the machine", "AAA------nnnnn", "..a....s.....c", 1},
		{"which is no better after it", "AAA------AAAAA", "..a....s.....a", 1},
		{"an anomaly behind an acknowledged silence", "n-----kAAA", ".....sk..a", 2},
		{"a machine that is switched off for good", "n-----x-------n-----", ".....sc............s", 2},
	} {
		p := newPlant(t, "silentAfter", "4s")
		if got := p.play(c.script); got != c.want || p.last.Incident != c.incidents {
			t.Errorf("%s: %d incidents\n     %s\ngot  %s\nwant %s", c.about, p.last.Incident, c.script, got, c.want)
		}
	}
}

func TestEachIncidentHasItsOwnFacts(t *testing.T) {
	for script, want := range map[string]alarm.Alarm{
		"AAAn":    {Status: alarm.Cleared, Cause: alarm.Anomaly, Incident: 1, RaisedAt: at(2), ClearedAt: new(at(4)), PeakScore: 3},
		"AAkknAA": {Status: alarm.Raised, Cause: alarm.Anomaly, Incident: 2, RaisedAt: at(7), PeakScore: 7},
		"n???":    {Status: alarm.Raised, Cause: alarm.Unknown, Incident: 1, RaisedAt: at(4), Reason: new("flow is bad")},
		"AAkkAxx": {
			Status: alarm.Cleared, Cause: alarm.Anomaly, Incident: 1, RaisedAt: at(2), PeakScore: 5,
			AcknowledgedAt: new(at(3)), AcknowledgedBy: new("Ana"), ClearedAt: new(at(6)), ClearedBy: new("Ben"),
		},
	} {
		p := newPlant(t, "raiseAfter", "2", "clearAfter", "1", "silentAfter", "2s")
		want.ID, want.Source = machineAlarm, "urn:m"
		if p.play(script); !cmp.Equal(p.last, want) {
			t.Errorf("%s:\n%s", script, cmp.Diff(want, p.last))
		}
	}
}

func TestSilenceIsMeasuredInTheMachinesWindows(t *testing.T) {
	for _, c := range []struct {
		setting          string
		window, patience int
	}{{"", 1, 30}, {"", 60, 180}, {"45s", 60, 45}, {"never", 1, 1e6}} {
		p := newPlant(t, "silentAfter", c.setting)
		for seq, length := range []int{c.window, 0} { // the last one is cut short
			p.latest = finding(seq+1, 'n')
			p.latest.WindowStart = new(at(seq + 1 - length))
			p.play("-")
		}
		p.seconds.Add(int64(c.patience - 1))
		if got := p.play("--"); got != ".s" && c.setting != "never" || got != ".." && c.setting == "never" {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAnAlarmOutlivesItsState(t *testing.T) {
	for script, want := range map[string]string{"AAA": "....c..a", "n-----": "....c..a"} {
		before, after := newPlant(t, "silentAfter", "4s"), newPlant(t)
		before.play(script)
		raised, err := before.Broker().Entity(t.Context(), machineAlarm)
		if err = errors.Join(err, after.Broker().Replace(t.Context(), raised)); err != nil {
			t.Fatal(err)
		}
		if got := after.play("nnnnnAAA"); got != want || after.last.Incident != 2 {
			t.Errorf("after %s it wrote %s, ending with %+v", script, got, after.last)
		}
	}
}

func TestAWindowCountsOnce(t *testing.T) {
	p := newPlant(t)
	for _, seq := range []int{5, 5, 4, 3, 6} {
		if got, err := faastest.Entity[alarm.Alarm](p.Harness, finding(seq, 'A')); !errors.Is(err, faas.ErrSkip) {
			t.Fatalf("window %d gave %+v, %v", seq, got, err)
		}
	}
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got %v, want %q", err, cause)
	}
}

func TestBadInput(t *testing.T) {
	p := newPlant(t)
	p.play("AAA")
	for body, cause := range map[string]string{
		`[]`:                               "400: the input is neither",
		`{"id":"urn:a","type":"Alarm"}`:    `400: entity urn:a: attribute "resultOf" is missing`,
		`{"action":"ack","alarm":"urn:a"}`: `400: the action is "ack"`,
		`{"action":"clear"}`:               "400: the command's alarm",
		`{"action":"clear","alarm":"urn:a","who":"Ana"}`:                      `unknown field "who"`,
		`{"action":"clear","alarm":"urn:a"}`:                                  "422: there is no alarm urn:a",
		`{"action":"clear","alarm":"` + machineAlarm + `","incident":2}`:      "is at incident 1, not 2",
		`{"action":"clear","note":"` + strings.Repeat("long ", 500) + `end"}`: "the limit is 2000",
	} {
		_, err := p.Invoke([]byte(body))
		wantError(t, err, cause)
	}
	_, err := faastest.Entity[alarm.Alarm](p.Harness, finding(9, 'x'))
	wantError(t, err, "422: the verdict")
	if a := p.held(machineAlarm); a.Status != alarm.Raised {
		t.Errorf("the alarm is %s", a.Status)
	}
}

func TestBadSettings(t *testing.T) {
	for cause, settings := range map[string][]string{
		`raiseAfter is "0"`:            {"raiseAfter", "0"},
		`escalate has "halt"; write`:   {"escalate", "slow after 3, halt"},
		`"halt after 0"; write`:        {"escalate", "halt after 0"},
		`after 5"; write`:              {"escalate", "slow after 3 halt after 5"},
		"more windows than":            {"escalate", "slow after 5, halt after 5"},
		"a command of its own":         {"escalate", "halt after 5, halt after 6"},
		"which is no command":          {"escalate", "a=b after 5"},
		`commandWithin is "0s"`:        {"commandWithin", "0s"},
		`silentAfter is "30"`:          {"silentAfter", "30"},
		"webhook must look like":       {"webhook", "alerts.example/secret"},
		"webhook must look like https": {"webhookToken", "secret"},
		"webhookTokenFile: open":       {"webhookTokenFile", t.TempDir() + "/none"},
		"both webhook and webhookFile": {"webhook", "http://127.0.0.1/secret", "webhookFile", "file"},
		"must be one line":             {"webhookToken", "secret\nHost: other"},
	} {
		_, err := faastest.Entity[alarm.Alarm](newPlant(t, settings...).Harness, finding(1, 'A'))
		if wantError(t, err, cause); err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("a secret is in %v", err)
		}
	}
}
