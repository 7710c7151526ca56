package console

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/functions/alarm"
)

// incident is an alarm as it was last seen with one number.
type incident struct {
	alarm.Alarm
	// Superseded says that the alarm has gone on to another.
	Superseded bool `json:"superseded,omitempty"`
	// since is when it was first seen to have come so far.
	since time.Time
}

// incidentKey has the time as well, since the numbers start again if an alarm's state is lost.
type incidentKey struct {
	alarm  string
	number int
	raised int64
}

func (i incident) key() incidentKey { return incidentKey{i.ID, i.Incident, i.RaisedAt.UnixMilli()} }

func (i incident) stands() bool { return i.Status != alarm.Cleared }

// superseded gives no time of the end to one that ended unseen.
func (i incident) superseded() incident {
	i.Status, i.Superseded = alarm.Cleared, true
	return i
}

// byProgress orders what has been seen of one alarm. Its times cannot: some are by the machine's clock, and some by the function's.
func byProgress(a, b incident) int {
	steps := func(i incident) (n int) {
		for _, at := range []*time.Time{i.AcknowledgedAt, i.ClearedAt} {
			if at != nil {
				n++
			}
		}
		return n
	}
	return cmp.Or(a.Incident-b.Incident, steps(a)-steps(b))
}

// byUrgency puts those that stand first, and otherwise the newest.
func byUrgency(a, b incident) int {
	rank := func(a incident) int {
		return slices.Index([]alarm.Status{alarm.Cleared, alarm.Acknowledged, alarm.Raised}, a.Status)
	}
	return cmp.Or(rank(b)-rank(a), b.RaisedAt.Compare(a.RaisedAt), strings.Compare(a.ID, b.ID))
}

// addIncident takes an alarm as it is now, unless the read has been overtaken. No read outlasts
// readTimeout, so after that an alarm has really gone back, as when its state is restored.
func (p *plant) addIncident(a alarm.Alarm, now time.Time) {
	a.Location = nil // the outline may have thousands of corners
	next := incident{Alarm: a, since: now}
	p.mu.Lock()
	defer p.mu.Unlock()
	_, known := p.incidents[next.key()]
	switch present, found := p.present(next); {
	case !found:
	case byProgress(next, present) < 0 && now.Sub(present.since) < readTimeout:
		if known {
			return
		}
		next = next.superseded()
	case present.key() != next.key():
		p.incidents[present.key()] = present.superseded()
	case byProgress(next, present) == 0:
		next.since = present.since
	}
	if p.incidents[next.key()] = next; len(p.incidents) > maxIncidents {
		delete(p.incidents, slices.MaxFunc(slices.Collect(maps.Values(p.incidents)), byUrgency).key())
	}
}

// present returns the incident that another's alarm is at. The caller holds the lock.
func (p *plant) present(of incident) (_ incident, found bool) {
	if i, known := p.incidents[of.key()]; known && !i.Superseded {
		return i, true
	}
	for _, i := range p.incidents {
		if i.ID == of.ID && !i.Superseded {
			return i, true
		}
	}
	return incident{}, false
}

// incidentsOf returns the most urgent. The caller holds the lock.
func (p *plant) incidentsOf(wanted func(incident) bool, most int) []incident {
	found := []incident{}
	for _, i := range p.incidents {
		if wanted(i) {
			found = append(found, i)
		}
	}
	slices.SortFunc(found, byUrgency)
	return found[:min(len(found), most)]
}

// standing has the incidents that stand, by their alarms' ids.
func (p *plant) standing() map[string]incidentKey {
	p.mu.Lock()
	defer p.mu.Unlock()
	standing := map[string]incidentKey{}
	for key, i := range p.incidents {
		if i.stands() {
			standing[i.ID] = key
		}
	}
	return standing
}

func (p *plant) forgetIncident(key incidentKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.incidents, key)
}
