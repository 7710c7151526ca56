package console

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// How old what the pages share may get before the broker is asked again.
const (
	windowsAge  = 150 * time.Millisecond
	findingsAge = 700 * time.Millisecond
	machinesAge = 10 * time.Second
)

// refresher keeps the broker's load the same, however many pages are open.
type refresher struct {
	mu  sync.Mutex
	at  time.Time
	err error
}

// refresh reads unless that was done a moment ago, and returns the last reading's error.
func (f *refresher) refresh(ctx context.Context, age time.Duration, read func(context.Context) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err != nil {
		age = min(age, time.Second)
	}
	if time.Since(f.at) >= age {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout/2) // others wait for it too
		defer cancel()
		f.err, f.at = read(ctx), time.Now()
	}
	return f.err
}

// each visits up to most entities. A tenant that nothing has written to has none.
func each(ctx context.Context, broker *ngsild.Client, query ngsild.Query, most int, visit func(ngsild.Entity)) error {
	for e, err := range broker.Entities(ctx, query) {
		if err != nil {
			return unlessMissing(err)
		}
		visit(e)
		if most--; most == 0 {
			break
		}
	}
	return nil
}

func unlessMissing(err error) error {
	if errors.Is(err, ngsild.ErrNotFound) {
		return nil
	}
	return err
}

// machineTypes are those that a machine may have.
func (s *site) machineTypes() []string {
	types := []string{"Machine"}
	for _, m := range s.Machines {
		types = append(types, m.Type)
	}
	for _, t := range s.Triggers {
		if t.Type != anomaly.ResultType && t.Type != alarm.ResultType {
			types = append(types, t.Type)
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

func (p *plant) refreshMachines(r request) error {
	err := p.listed.refresh(r.Context(), machinesAge, func(ctx context.Context) error {
		p.mu.Lock()
		for _, m := range r.site.Machines {
			p.track(m.Entity)
		}
		p.mu.Unlock()
		for _, name := range r.site.machineTypes() {
			if err := each(ctx, r.site.broker, ngsild.Query{Type: name}, maxMachines+1, p.observe); err != nil {
				return err
			}
		}
		p.endListing()
		return nil
	})
	if err != nil {
		return err
	}
	return p.judged.refresh(r.Context(), findingsAge, func(ctx context.Context) error {
		return each(ctx, r.site.broker, ngsild.Query{Type: anomaly.ResultType}, maxMachines+1, p.observe)
	})
}

// refreshAlarms asks for those that stand apart, so that no number of old ones can hide them.
func (p *plant) refreshAlarms(r request) error {
	return p.alarmed.refresh(r.Context(), findingsAge, func(ctx context.Context) error {
		missing := p.standing()
		visit := func(e ngsild.Entity) {
			p.observe(e)
			delete(missing, e.ID)
		}
		for _, status := range []alarm.Status{alarm.Raised, alarm.Acknowledged, alarm.Cleared} {
			query := ngsild.Query{Type: alarm.ResultType, Q: `status=="` + string(status) + `"`}
			if err := each(ctx, r.site.broker, query, maxIncidents/4, visit); err != nil {
				return err
			}
		}
		for id, key := range missing { // it has cleared beyond the list's end, or has been deleted
			if e, err := r.site.broker.Entity(ctx, id); err == nil {
				p.observe(e)
			} else if unlessMissing(err) != nil {
				return err
			} else {
				p.forgetIncident(key)
			}
		}
		return nil
	})
}

func (p *plant) refreshMachine(r request, id string, t *track) error {
	return t.read.refresh(r.Context(), windowsAge, func(ctx context.Context) error {
		for _, id := range []string{id, id + ":" + anomaly.Name} {
			if e, err := r.site.broker.Entity(ctx, id); err == nil {
				p.observe(e)
			} else if unlessMissing(err) != nil {
				return err
			}
		}
		return nil
	})
}
