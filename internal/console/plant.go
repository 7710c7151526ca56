package console

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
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
	// listings counts the times that all of the broker's machines have been read.
	listings int
	// crowded says that a machine has been left out.
	crowded bool
	// charted has the tracks that keep samples, the one last looked at last.
	charted   []*track
	incidents map[incidentKey]incident
}

// track is one machine's.
type track struct {
	read, commanded refresher

	// listing is the plant's count of them when the machine was last met.
	listing int
	// heard is when something new was last seen of it. At first sight, that is by the machine's clock.
	heard    time.Time
	frames   []frame
	samples  int
	verdicts []verdict
	// last is the latest verdict, in full.
	last     *anomaly.Result
	commands []issued
}

// verdict is a window's. Times for charts are in Unix milliseconds.
type verdict struct {
	stamp ngsild.Stamp

	N         int64           `json:"n"`
	Start     float64         `json:"start"`
	End       float64         `json:"end"`
	Verdict   anomaly.Verdict `json:"verdict"`
	Score     *float64        `json:"score"`
	Threshold float64         `json:"threshold"`
}

func newPlant() *plant {
	return &plant{count: time.Now().UnixMicro(), tracks: map[string]*track{}, incidents: map[incidentKey]incident{}}
}

// Observe takes a machine's entity, a result of anomaly or an alarm, and ignores anything else.
// The console reads those from the broker while a page is open; with this it misses none.
func (c *Console) Observe(e ngsild.Entity) { c.site.Load().plant.observe(e) }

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
			stamp, _ := e.Stamp()
			p.addVerdict(machine, stamp, result)
		}
	case e.Type == alarm.ResultType:
		if a, err := alarmMapping.Decode(e); err == nil {
			p.addIncident(a, time.Now())
		}
	case isMachine && !e.Partial():
		p.addFrame(e)
	}
}

// track returns nil if there is no room for another. The caller holds the lock.
func (p *plant) track(machine string) *track {
	t := p.tracks[machine]
	switch {
	case t != nil:
	case ngsild.CheckID(machine) != nil:
		return nil
	case len(p.tracks) >= maxMachines:
		p.crowded = true
		return nil
	default:
		t = new(track)
		p.tracks[machine] = t
	}
	t.listing = p.listings
	return t
}

// endListing forgets the machines that two in a row have lacked. One may pass a machine over, as when its pages shift.
func (p *plant) endListing() {
	p.mu.Lock()
	defer p.mu.Unlock()
	gone := func(t *track) bool { return t.listing < p.listings-1 }
	maps.DeleteFunc(p.tracks, func(_ string, t *track) bool { return gone(t) })
	p.charted = slices.DeleteFunc(p.charted, gone)
	p.crowded = p.crowded && len(p.tracks) == maxMachines
	p.listings++
}

func (t *track) hear(at time.Time, before bool) {
	if now := time.Now(); before || at.After(now) {
		t.heard = now
	} else if at.After(t.heard) {
		t.heard = at
	}
}

func (p *plant) addVerdict(machine string, stamp ngsild.Stamp, r anomaly.Result) {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.track(machine)
	v := verdict{stamp: stamp, Start: millis(*cmp.Or(r.WindowStart, &r.WindowEnd)), End: millis(r.WindowEnd), Verdict: r.Verdict, Score: r.Score, Threshold: r.Threshold}
	same := func(held verdict) bool { return held.End == v.End && held.stamp == v.stamp } // a clock that is set back repeats its times
	if t == nil || r.WindowEnd.IsZero() || slices.ContainsFunc(t.verdicts, same) {
		return
	}
	t.hear(r.WindowEnd, t.last != nil)
	p.count++
	v.N = p.count
	at := len(t.verdicts)
	for at > 0 && t.verdicts[at-1].overtook(v) {
		at--
	}
	if at == len(t.verdicts) {
		t.last = &r
	}
	t.verdicts = latest(slices.Insert(t.verdicts, at, v), maxVerdicts)
}

// overtook reports whether v belongs behind another, though it came first.
func (v verdict) overtook(other verdict) bool {
	writtenFirst := v.stamp.Epoch == other.stamp.Epoch && v.stamp.Seq < other.stamp.Seq
	return !writtenFirst && v.End > other.End && v.End-other.End <= longestOvertaking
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

func latest[T any](all []T, most int) []T { return slices.Delete(all, 0, max(0, len(all)-most)) }

func millis(t time.Time) float64 { return float64(t.UnixMicro()) / 1e3 }
