package console

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/functions/anomaly"
)

// sparkline is how many of a machine's scores the list has.
const sparkline = 30

type machineList struct {
	Machines []machineRow `json:"machines"`
	// More says that the broker has more than these.
	More bool `json:"more"`
}

type machineRow struct {
	ID      string          `json:"id"`
	Verdict anomaly.Verdict `json:"verdict,omitempty"`
	// Levels are the latest scores, in hundredths of the threshold, and -1 for none.
	Levels []int `json:"levels"`
	// Quiet is set if nothing has come for ten seconds, and for three windows.
	Quiet bool `json:"quiet"`
	// Alarm is the status of one that stands.
	Alarm alarm.Status `json:"alarm,omitempty"`
}

func machines(r request) (machineList, error) {
	p := r.site.plant
	if err := p.refreshMachines(r); err != nil {
		return machineList{}, err
	} else if err := p.refreshAlarms(r); err != nil {
		return machineList{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	standing := map[string]alarm.Status{}
	for _, a := range p.incidents {
		if a.stands() && standing[a.Source] != alarm.Raised {
			standing[a.Source] = a.Status
		}
	}
	list := machineList{Machines: []machineRow{}, More: p.crowded}
	for id, t := range p.tracks {
		row := machineRow{ID: id, Levels: []int{}, Quiet: t.last != nil && t.quiet(), Alarm: standing[id]}
		for _, v := range t.verdicts[max(0, len(t.verdicts)-sparkline):] {
			row.Verdict, row.Levels = v.Verdict, append(row.Levels, v.level())
		}
		list.Machines = append(list.Machines, row)
	}
	slices.SortFunc(list.Machines, func(a, b machineRow) int { return strings.Compare(a.ID, b.ID) })
	return list, nil
}

func (v verdict) level() int {
	if v.Score == nil || v.Threshold <= 0 {
		return -1
	}
	return int(min(max(100**v.Score/v.Threshold, 0), 1e6))
}

func (t *track) quiet() bool {
	var window float64
	if n := len(t.verdicts); n > 0 {
		window = t.verdicts[n-1].End - t.verdicts[n-1].Start
	} else if n := len(t.frames); n > 1 {
		last, before := t.frames[n-1], t.frames[n-2] // between which any number may have gone unseen
		window = (last.End - before.End) / max(float64(last.stamp.Seq)-float64(before.stamp.Seq), 1)
	}
	return time.Since(t.heard).Seconds() > max(10, 3*window/1e3)
}

// machineNews has the frames and verdicts that a page lacks, and the rest in full.
type machineNews struct {
	// Cursor is the next request's after.
	Cursor    int64           `json:"cursor"`
	Frames    []frame         `json:"frames"`
	Verdicts  []verdict       `json:"verdicts"`
	Last      *anomaly.Result `json:"last"`
	Quiet     bool            `json:"quiet"`
	Incidents []incident      `json:"incidents"`
	Commands  []issued        `json:"commands"`
}

func machine(r request) (machineNews, error) {
	const mostIncidents = 30
	p, id := r.site.plant, r.param("id")
	after, err := strconv.ParseInt(cmp.Or(r.param("after"), "0"), 10, 64)
	if err != nil {
		return machineNews{}, refuse(http.StatusBadRequest, "after must be the cursor of an earlier answer")
	}
	t, err := p.lookAt(r, id)
	if err != nil {
		return machineNews{}, err
	}
	for _, refresh := range []func() error{
		func() error { return p.refreshMachine(r, id, t) }, func() error { return p.refreshAlarms(r) }, func() error { return p.refreshCommands(r, id, t) },
	} {
		if err := refresh(); err != nil {
			return machineNews{}, err
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	news := machineNews{
		Cursor: p.count, Last: t.last, Quiet: t.quiet(), Commands: append([]issued{}, t.commands...),
		Frames:    where(t.frames, func(f frame) bool { return f.N > after }),
		Verdicts:  where(t.verdicts, func(v verdict) bool { return v.N > after }),
		Incidents: p.incidentsOf(func(a incident) bool { return a.Source == id }, mostIncidents),
	}
	return news, nil
}

// lookAt returns a machine's track, which keeps samples from now on.
func (p *plant) lookAt(r request, id string) (*track, error) {
	find := func() *track {
		p.mu.Lock()
		defer p.mu.Unlock()
		t := p.tracks[id]
		if t != nil {
			p.chart(t)
		}
		return t
	}
	if t := find(); t != nil {
		return t, nil
	} else if err := p.refreshMachines(r); err != nil {
		return nil, err
	} else if t := find(); t != nil {
		return t, nil
	}
	return nil, refuse(http.StatusNotFound, "the console knows of no machine %.200q", id)
}

// where returns a copy that is never nil.
func where[T any](all []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(append([]T{}, all...), func(item T) bool { return !wanted(item) })
}
