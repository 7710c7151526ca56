package alarm_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/faastest"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

var verdicts = map[rune]string{'A': "anomalous", 'n': "normal", '?': "unknown"}

func at(seq int) time.Time { return time.Date(2026, 3, 4, 8, 0, seq, 0, time.UTC) }

// finding scores an anomalous window with its number.
func finding(seq int, verdict rune) alarm.Finding {
	f := alarm.Finding{Machine: "urn:m", Stamp: ngsild.Stamp{Epoch: "e", Seq: uint64(seq)}, Verdict: verdicts[verdict], WindowEnd: at(seq)}
	if verdict == 'A' {
		f.Score = new(float64(seq))
	}
	return f
}

// feed returns what was written: a letter for each window, and the last alarm.
func feed(t *testing.T, h *faastest.Harness, windows string) (written string, last alarm.Alarm) {
	for i, verdict := range windows {
		got, err := faastest.Entity[alarm.Alarm](h, finding(i+1, verdict))
		switch {
		case errors.Is(err, faas.ErrSkip):
			written += "."
		case err != nil:
			t.Fatal(err)
		default:
			written, last = written+string(got.Status[0]), got
		}
	}
	return written, last
}

func TestHysteresis(t *testing.T) {
	for _, c := range [][2]string{
		{"nAAAAnnnnnn", "...r.....c."},
		{"AAnAAnAAn", "........."},
		{"AAAnnnnAnnnnAnnnnn", "..r..............c"},
		{"A?A?A??????nnnn?n", "....r...........c"},
	} {
		if got, _ := feed(t, faastest.New(t, alarm.New()), c[0]); got != c[1] {
			t.Errorf("verdicts %s\ngot      %s\nwant     %s", c[0], got, c[1])
		}
	}
}

func TestEachIncidentHasItsOwnFacts(t *testing.T) {
	for windows, want := range map[string]alarm.Alarm{
		"AAAn":   {Machine: "urn:m", Status: alarm.Cleared, Incident: 1, RaisedAt: at(2), ClearedAt: new(at(4)), PeakScore: 3},
		"AAAnAA": {Machine: "urn:m", Status: alarm.Raised, Incident: 2, RaisedAt: at(6), PeakScore: 6},
	} {
		h := faastest.New(t, alarm.New())
		h.Settings["raiseAfter"], h.Settings["clearAfter"] = "2", "1"
		if _, got := feed(t, h, windows); !cmp.Equal(got, want) {
			t.Errorf("%s:\n%s", windows, cmp.Diff(want, got))
		}
	}
}

func TestAnAlarmOutlivesItsState(t *testing.T) {
	before, after := faastest.New(t, alarm.New()), faastest.New(t, alarm.New())
	feed(t, before, "AAA")
	raised, err := before.Broker().Entity(t.Context(), before.EntityID+":alarm")
	if err = errors.Join(err, after.Broker().Replace(t.Context(), raised)); err != nil {
		t.Fatal(err)
	}
	if written, last := feed(t, after, "nnnnnAAA"); written != "....c..r" || last.Incident != 2 {
		t.Errorf("wrote %s, ending with %+v", written, last)
	}
}

func TestAWindowCountsOnce(t *testing.T) {
	h := faastest.New(t, alarm.New())
	for _, seq := range []int{5, 5, 4, 3, 6} {
		if got, err := faastest.Entity[alarm.Alarm](h, finding(seq, 'A')); !errors.Is(err, faas.ErrSkip) {
			t.Fatalf("window %d gave %+v, %v", seq, got, err)
		}
	}
}

func TestBadInput(t *testing.T) {
	h := faastest.New(t, alarm.New())
	h.Settings["raiseAfter"] = "0"
	if _, err := faastest.Entity[alarm.Alarm](h, finding(1, 'A')); err == nil || !strings.Contains(err.Error(), `raiseAfter is "0"`) {
		t.Errorf("got %v", err)
	}
	delete(h.Settings, "raiseAfter")
	if _, err := faastest.Entity[alarm.Alarm](h, finding(1, 'x')); err == nil || !strings.Contains(err.Error(), "422: the verdict") {
		t.Errorf("got %v", err)
	}
}
