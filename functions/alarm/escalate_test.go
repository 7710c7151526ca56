package alarm_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/faastest"
)

var escalating = []string{"escalate", "slow 1.2 after 4, halt after 6", "raiseAfter", "2", "clearAfter", "3", "silentAfter", "4s"}

// commands plays a script, and returns the first letter of the command that each second issued, or a dot.
func (p *plant) commands(script string) (issued string) {
	for _, letter := range script {
		before := len(p.Commands())
		p.play(string(letter))
		if all := p.Commands(); len(all) > before {
			issued += all[before].Name[:1]
		} else {
			issued += "."
		}
	}
	return issued
}

func TestEscalation(t *testing.T) {
	for _, c := range []struct{ about, script, want string }{
		{"a lasting anomaly", "nAAAAAAAAAAAA", "....s.h......"},
		{"short ones", "AAAnnnAnAnAAAnnn", "................"},
		{"one that flickers", "AAnAnnAnAA", "......s..h"},
		{"slowing helps", "AAAAAnnnAAAAAA", "...s.......s.h"},
		{"unknown windows and reminders do not count", "AA?-A?-A", ".......s"},
		{"acknowledging stops nothing", "AAkAAAA", "....s.h"},
		{"clearing starts the count again", "AAAAxAAAAAA", "...s......h"},
		{"a halted machine's own alarm", "AAAAAAxAAAAAAAnnAAAAAAA", "...s.h................."},
		{"or its silence", "AAAAAA------xAAAAAAA", "...s.h.............."},
		{"until it has been well", "AAAAAAxAAnnnAAAA", "...s.h.........s"},
		{"a count does not outlast a silence", "AAA------AAAA", "............s"},
		{"silence alone", "n----------", "..........."},
	} {
		if got := newPlant(t, escalating...).commands(c.script); got != c.want {
			t.Errorf("%s:\n     %s\ngot  %s\nwant %s", c.about, c.script, got, c.want)
		}
	}
	if p := newPlant(t); p.commands(strings.Repeat("A", 30)) != strings.Repeat(".", 30) {
		t.Errorf("without the setting it issued %v", p.Commands())
	}
}

func TestAnEscalationsFacts(t *testing.T) {
	r := newReceiver(t, http.StatusOK)
	p := newPlant(t, append([]string{"webhook", r.url}, escalating...)...)
	p.play("AAAA")
	if c := p.Commands()[0]; c.Machine != "urn:m" || c.Arguments[0] != "1.2" || !c.IssuedAt.Equal(at(4)) || !c.Deadline.Equal(at(14)) || *p.last.Command != "slow 1.2" {
		t.Errorf("got %+v with %+v", c, p.last)
	}
	r.expect(t, 2, "raised1 escalated1")
}

func TestStaleWindowsMoveNothing(t *testing.T) {
	for _, clock := range []int64{100, -100} { // an outage, or a machine whose clock is ahead
		p := newPlant(t, escalating...)
		p.seconds.Store(clock)
		for seq := range 20 {
			if _, err := faastest.Entity[alarm.Alarm](p.Harness, finding(seq+1, 'A')); err != nil && !errors.Is(err, faas.ErrSkip) {
				t.Fatal(err)
			}
		}
		if a := p.held(machineAlarm); len(p.Commands()) > 0 || a.Withheld == nil || a.Status != alarm.Raised {
			t.Errorf("issued %v with %+v", p.Commands(), a)
		}
		if clock > 0 && (p.commands("AAAAAA") != "...s.h" || p.last.Withheld != nil) {
			t.Errorf("once it had caught up: %v with %+v", p.Commands(), p.last)
		}
	}
}

func TestLostStateDoesNotRepeatACommand(t *testing.T) {
	for script, want := range map[string]string{"AAAA": ".....h..", "AAAAAA": "........", "AAAAAAxAA": "........"} {
		before, after := newPlant(t, escalating...), newPlant(t, escalating...)
		before.play(script)
		raised, err := before.Broker().Entity(t.Context(), machineAlarm)
		if err = errors.Join(err, after.Broker().Replace(t.Context(), raised)); err != nil {
			t.Fatal(err)
		}
		if got := after.commands("AAAAAAAA"); got != want {
			t.Errorf("after %s: got %s, want %s", script, got, want)
		}
	}
}

func TestACommandIsRepeatedAsStoredUntilItsDeadline(t *testing.T) {
	var attempts []string
	s := newSite(t, "", func(body string) int {
		if !strings.Contains(body, `"type":"Command"`) {
			return http.StatusNoContent
		}
		attempts = append(attempts, body)
		return http.StatusServiceUnavailable
	})
	s.settings["escalate"] = "halt after 1"
	for _, second := range []int{1, 5} {
		s.clock.Store(new(at(second)))
		s.send(1, 'A', http.StatusServiceUnavailable)
	}
	s.clock.Store(new(at(11)))
	s.send(1, 'A', http.StatusOK)
	if len(attempts) != 2 || attempts[0] != attempts[1] || !s.holds("the broker did not confirm the command halt before its deadline") {
		t.Errorf("it sent %v, and left %s", attempts, s.written)
	}
}
