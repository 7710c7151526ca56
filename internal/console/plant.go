package console

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// What the console remembers. The oldest goes first, but for machines.
const (
	maxMachines = 1000
	maxVerdicts = 400 // of each
	// Samples are kept of the machines that were last looked at.
	maxCharted   = 8
	maxSensors   = 64
	maxFrames    = 400
	maxSamples   = 1 << 17 // of each machine
	maxIncidents = 2000
	maxCommands  = 20 // of each machine
)

// longestOvertaking is how many milliseconds a window may lie before the newest. Beyond that, the machine's clock has been set back.
const longestOvertaking = 30e3

// plant is the recent past of the machines. The broker holds only their present.
type plant struct {
	listed, judged, alarmed refresher

	mu sync.Mutex
	// count numbers frames and verdicts, for a page to ask for those after its last. It starts
	// from the time, so that a page outlasts a restart.
	count  int64
	tracks map[string]*track
	// crowded says that a machine has been left out.
	crowded bool
	// charted has the tracks that keep samples, the one last looked at last.
	charted   []*track
	incidents map[incidentKey]alarm.Alarm
}

// track is one machine's.
type track struct {
	read, commanded refresher

	// heard is when something new was last seen of it. At first sight, that is by the machine's clock.
	heard    time.Time
	frames   []frame
	samples  int
	verdicts []verdict
	// last is the latest verdict, in full.
	last     *anomaly.Result
	commands []issued
}

// incidentKey has the time as well, since the numbers start again if an alarm's state is lost.
type incidentKey struct {
	alarm  string
	number int
	raised int64
}

// verdict is a window's. Times for charts are in Unix milliseconds.
type verdict struct {
	N         int64           `json:"n"`
	Start     float64         `json:"start"`
	End       float64         `json:"end"`
	Verdict   anomaly.Verdict `json:"verdict"`
	Score     *float64        `json:"score"`
	Threshold float64         `json:"threshold"`
}

func newPlant() *plant {
	return &plant{count: time.Now().UnixMicro(), tracks: map[string]*track{}, incidents: map[incidentKey]alarm.Alarm{}}
}

// Observe takes a machine's entity, a result of anomaly or an alarm, and ignores anything else.
// The console reads those from the broker while a page is open; with this it misses none.
func (c *Console) Observe(e ngsild.Entity) { c.plant.observe(e) }

var resultMapping, alarmMapping = mapping[anomaly.Result](), mapping[alarm.Alarm]()

func mapping[T any]() *ngsild.Mapping[T] {
	m, err := ngsild.NewMapping[T]()
	if err != nil {
		panic(err) // its function could not start either
	}
	return m
}

// observe passes over what has the type of a result or an alarm, but not its form.
func (p *plant) observe(e ngsild.Entity) {
	switch _, isMachine := e.Attributes[ngsild.WindowStamp]; {
	case e.Type == anomaly.ResultType:
		var machine string
		if result, err := resultMapping.Decode(e); err == nil && json.Unmarshal(e.Attributes[ngsild.ResultOf].Value, &machine) == nil {
			p.addVerdict(machine, result)
		}
	case e.Type == alarm.ResultType:
		if a, err := alarmMapping.Decode(e); err == nil {
			p.addIncident(a)
		}
	case isMachine && !e.Partial():
		p.addFrame(e)
	}
}

// track returns nil if there is no room for another. The caller holds the lock.
func (p *plant) track(machine string) *track {
	if p.tracks[machine] == nil && ngsild.CheckID(machine) == nil {
		if len(p.tracks) < maxMachines {
			p.tracks[machine] = new(track)
		} else {
			p.crowded = true
		}
	}
	return p.tracks[machine]
}

func (t *track) hear(at time.Time, before bool) {
	if now := time.Now(); before || at.After(now) {
		t.heard = now
	} else if at.After(t.heard) {
		t.heard = at
	}
}

func (p *plant) addVerdict(machine string, r anomaly.Result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.track(machine)
	v := verdict{Start: millis(*cmp.Or(r.WindowStart, &r.WindowEnd)), End: millis(r.WindowEnd), Verdict: r.Verdict, Score: r.Score, Threshold: r.Threshold}
	if t == nil || r.WindowEnd.IsZero() || slices.ContainsFunc(t.verdicts, func(held verdict) bool { return held.End == v.End }) {
		return
	}
	t.hear(r.WindowEnd, t.last != nil)
	p.count++
	v.N = p.count
	at := len(t.verdicts)
	for at > 0 && t.verdicts[at-1].End > v.End && t.verdicts[at-1].End-v.End <= longestOvertaking {
		at--
	}
	if at == len(t.verdicts) {
		t.last = &r
	}
	t.verdicts = latest(slices.Insert(t.verdicts, at, v), maxVerdicts)
}

func (p *plant) addFrame(e ngsild.Entity) {
	p.mu.Lock()
	t := p.track(e.ID)
	if t != nil && len(p.charted) < maxCharted {
		p.chart(t)
	}
	stamp, _ := e.Stamp()
	wanted := func() bool {
		return slices.Contains(p.charted, t) && !slices.ContainsFunc(t.frames, func(f frame) bool { return f.stamp == stamp })
	}
	if t != nil && t.last == nil && len(t.frames) == 0 {
		t.hear(e.ObservedAt(), false)
	}
	isNew := wanted()
	p.mu.Unlock()
	if !isNew {
		return
	}
	f := frameOf(e)
	p.mu.Lock()
	defer p.mu.Unlock()
	if !wanted() {
		return
	}
	t.hear(e.ObservedAt(), len(t.frames) > 0)
	p.count++
	f.N = p.count
	t.frames, t.samples = append(t.frames, f), t.samples+f.samples()
	for len(t.frames) > maxFrames || t.samples > maxSamples {
		t.samples -= t.frames[0].samples()
		t.frames = slices.Delete(t.frames, 0, 1)
	}
}

// chart has a track keep its samples, in place of the one that was looked at longest ago.
func (p *plant) chart(t *track) {
	p.charted = append(slices.DeleteFunc(p.charted, func(other *track) bool { return other == t }), t)
	if len(p.charted) > maxCharted {
		p.charted[0].frames, p.charted[0].samples = nil, 0
		p.charted = slices.Delete(p.charted, 0, 1)
	}
}

func (p *plant) addIncident(a alarm.Alarm) {
	a.Location = nil // the outline may have thousands of corners
	key := incidentKey{a.ID, a.Incident, a.RaisedAt.UnixMilli()}
	p.mu.Lock()
	defer p.mu.Unlock()
	held, known := p.incidents[key]
	if known && (progress(a) < progress(held) || stands(a) && !stands(held)) { // a read has been overtaken
		return
	}
	if p.incidents[key] = a; known {
		return
	}
	for other, earlier := range p.incidents {
		if other.alarm == a.ID && other.raised < key.raised && stands(earlier) { // it ended unseen, at a time that is not known
			earlier.Status = alarm.Cleared
			p.incidents[other] = earlier
		} else if other.alarm == a.ID && other.raised > key.raised && stands(a) {
			a.Status = alarm.Cleared
			p.incidents[key] = a
		}
	}
	if len(p.incidents) > maxIncidents {
		last := slices.MaxFunc(slices.Collect(maps.Values(p.incidents)), byUrgency)
		delete(p.incidents, incidentKey{last.ID, last.Incident, last.RaisedAt.UnixMilli()})
	}
}

func stands(a alarm.Alarm) bool { return a.Status != alarm.Cleared }

// progress only grows during an incident.
func progress(a alarm.Alarm) (steps int) {
	for _, done := range []bool{a.AcknowledgedAt != nil, a.ClearedAt != nil} {
		if done {
			steps++
		}
	}
	return steps
}

// byUrgency puts those that stand first, and otherwise the newest.
func byUrgency(a, b alarm.Alarm) int {
	rank := func(a alarm.Alarm) int {
		return slices.Index([]alarm.Status{alarm.Cleared, alarm.Acknowledged, alarm.Raised}, a.Status)
	}
	return cmp.Or(rank(b)-rank(a), b.RaisedAt.Compare(a.RaisedAt), strings.Compare(a.ID, b.ID))
}

func latest[T any](all []T, most int) []T { return slices.Delete(all, 0, max(0, len(all)-most)) }

func millis(t time.Time) float64 { return float64(t.UnixMicro()) / 1e3 }
