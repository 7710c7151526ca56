package console

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func second(n int) time.Time { return time.Unix(1e9+int64(n), 0) }

// write has a window of zeros for each sensor, with one spike up and one down.
func write(t *testing.T, id string, seq, sensors, samples int) ngsild.Entity {
	w := ngsild.Window{Stamp: ngsild.Stamp{Epoch: "e", Seq: uint64(seq)}, Start: second(seq), End: second(seq + 1), Slots: samples}
	for i := range samples {
		w.Samples = append(w.Samples, ngsild.Sample{Time: w.Start.Add(time.Duration(i) * 10 * time.Microsecond), Value: map[int]float64{5001: 9, 7003: -9}[i]})
	}
	window, err := ngsild.NewProperty(w)
	if err != nil {
		t.Fatal(err)
	}
	stamp, _ := ngsild.NewProperty(w.Stamp)
	e := ngsild.Entity{ID: id, Type: "Machine", Attributes: map[string]ngsild.Attribute{ngsild.WindowStamp: stamp}}
	for i := range sensors {
		e.Attributes[fmt.Sprint("s", i)] = window
	}
	return e
}

func TestWhatIsRememberedIsBounded(t *testing.T) {
	p := newPlant()
	for seq := range maxFrames + 10 {
		p.observe(write(t, "urn:m:0", seq, 1, 1))
		p.addVerdict("urn:m:0", ngsild.Stamp{}, anomaly.Result{WindowEnd: second(seq)})
	}
	if m := p.tracks["urn:m:0"]; len(m.frames) != maxFrames || len(m.verdicts) != maxVerdicts || m.frames[0].stamp.Seq != 10 {
		t.Errorf("%d frames from %d, and %d verdicts", len(m.frames), m.frames[0].stamp.Seq, len(m.verdicts))
	}
	for seq := range 8 {
		p.observe(write(t, "urn:m:1", seq, maxSensors+3, 300))
	}
	if m := p.tracks["urn:m:1"]; m.samples > maxSamples || len(m.frames) != maxSamples/(300*maxSensors) || m.frames[0].More != 3 {
		t.Errorf("%d samples in %d frames", m.samples, len(m.frames))
	}
	for i := range maxMachines + 10 {
		p.observe(write(t, fmt.Sprint("urn:m:", i), 1, 1, 1))
	}
	p.chart(p.tracks["urn:m:500"])
	if len(p.tracks) != maxMachines || !p.crowded || len(p.charted) != maxCharted || p.tracks["urn:m:0"].frames != nil || p.tracks["urn:m:99"].frames != nil {
		t.Errorf("%d machines, of which %d keep samples", len(p.tracks), len(p.charted))
	}

	p.addIncident(alarm.Alarm{ID: "urn:old", Status: alarm.Raised, RaisedAt: second(0)}, second(0))
	for i := range maxIncidents + 10 {
		p.addIncident(alarm.Alarm{ID: "urn:busy", Incident: i, Status: alarm.Cleared, RaisedAt: second(i)}, second(i))
	}
	if _, kept := p.standing()["urn:old"]; !kept || len(p.incidents) != maxIncidents {
		t.Errorf("%d incidents; the oldest, which stands, is kept: %v", len(p.incidents), kept)
	}

	var c Console
	for i := range maxImages + 1 {
		c.KeepImage([]byte{byte(i)})
	}
	count := len(c.pictures.files)
	c.KeepImage(make([]byte, maxImageBytes-1))
	if count != maxImages || len(c.pictures.files) != 2 {
		t.Errorf("%d small images, and then %d with a large one", count, len(c.pictures.files))
	}
}

func TestThinningKeepsTheSpikes(t *testing.T) {
	values := frameOf(write(t, "urn:m:0", 1, 1, 20000)).Sensors[0].Values
	if len(values) > maxTrace+1 || slices.Max(values) != 9 || slices.Min(values) != -9 {
		t.Errorf("%d values from %v to %v", len(values), slices.Min(values), slices.Max(values))
	}
}

func TestSingleValuesAreCharted(t *testing.T) {
	for value, want := range map[string]string{
		`1.5`: `[1.5]}`, `true`: `[1]}`, `false`: `[0]}`, `"unknown"`: `[null]}`, `"idle"`: `[null],"text":"\"idle\""}`,
	} {
		e := write(t, "urn:m:0", 1, 0, 0)
		e.Attributes["s"] = ngsild.Attribute{Value: []byte(value), ObservedAt: second(1), Sub: map[string]ngsild.Attribute{"sample": {}}}
		if got, err := json.Marshal(frameOf(e).Sensors[0]); !strings.HasSuffix(string(got), want) {
			t.Errorf("%s: got %s, %v; want %s", value, got, err, want)
		}
	}
}

func TestTheLastVerdictIsTheNewestUnlessTheClockWasSetBack(t *testing.T) {
	p := newPlant()
	for _, step := range []struct{ seq, end, last, held int }{
		{1, 10, 10, 1}, {3, 100, 100, 2}, {2, 99, 100, 3}, {3, 100, 100, 3},
		{4, 10, 10, 4}, {5, 12, 12, 5}, {6, 11, 11, 6}, // set back to a time that it has had, and then by a little
	} {
		p.addVerdict("urn:m:0", ngsild.Stamp{Epoch: "e", Seq: uint64(step.seq)}, anomaly.Result{WindowEnd: second(step.end)})
		if m := p.tracks["urn:m:0"]; !m.last.WindowEnd.Equal(second(step.last)) || len(m.verdicts) != step.held {
			t.Errorf("%+v: the last of %d is of %s", step, len(m.verdicts), m.last.WindowEnd)
		}
	}
}

func TestAMachineGoesQuietThoughItsWindowsWereSeenFarApart(t *testing.T) {
	p := newPlant()
	p.observe(write(t, "urn:m:0", 1, 1, 1))
	p.observe(write(t, "urn:m:0", 3600, 1, 1))
	m := p.tracks["urn:m:0"]
	if m.heard = time.Now().Add(-time.Minute); !m.quiet() {
		t.Error("it is not quiet after sixty windows")
	}
}

func TestAMachineThatIsGoneMakesRoom(t *testing.T) {
	p := newPlant()
	for i := range maxMachines + 1 {
		p.observe(write(t, fmt.Sprint("urn:m:", i), 1, 1, 1))
	}
	p.endListing()
	for _, want := range []int{maxMachines, 1} {
		p.observe(write(t, "urn:m:0", 1, 1, 1))
		if p.endListing(); len(p.tracks) != want || p.crowded != (want > 1) || len(p.charted) != min(want, maxCharted) {
			t.Errorf("%d machines, %d charted, crowded %v; want %d", len(p.tracks), len(p.charted), p.crowded, want)
		}
	}
}

func TestTheIncidentThatStandsIsTheAlarmsPresentOne(t *testing.T) {
	raised := func(number, at int) alarm.Alarm {
		return alarm.Alarm{ID: "urn:a", Incident: number, Status: alarm.Raised, RaisedAt: second(at)}
	}
	acknowledged := raised(3, 3)
	acknowledged.Status, acknowledged.AcknowledgedAt = alarm.Acknowledged, new(second(4))
	for name, test := range map[string]struct {
		seen []alarm.Alarm // a second apart
		want string
	}{
		"reads that were overtaken": {[]alarm.Alarm{raised(1, 1), acknowledged, raised(3, 3), raised(2, 2), raised(1, 1)}, "3 acknowledged, 2 cleared, 1 cleared"},
		"a clock that is behind":    {[]alarm.Alarm{raised(1, 900), raised(2, 5), raised(1, 900)}, "2 raised, 1 cleared"},
		"state that was restored":   {append([]alarm.Alarm{acknowledged}, slices.Repeat([]alarm.Alarm{raised(2, 2)}, 10)...), "2 raised, 3 cleared"},
	} {
		p := newPlant()
		for i, a := range test.seen {
			p.addIncident(a, second(i))
		}
		var got []string
		for _, i := range p.incidentsOf(func(incident) bool { return true }, 9) {
			if got = append(got, fmt.Sprint(i.Incident, " ", i.Status)); i.Superseded == i.stands() {
				t.Errorf("%s: %+v", name, i)
			}
		}
		if strings.Join(got, ", ") != test.want {
			t.Errorf("%s: got %q, want %s", name, got, test.want)
		}
	}
}
