package broker

import (
	"fmt"
	"net/http"
)

// A change is an entity after a write, with the attributes that the write set.
type change struct {
	entity
	written members
}

func (b *Broker) createEntity(r *request) (reply, error) {
	e, err := parseEntity(r.body)
	if err != nil {
		return reply{}, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := r.tenant.entities.insert(e.id, e); err != nil {
		return reply{}, err
	}
	rep := created("/entities/", e.id)
	rep.notifications = r.tenant.match(r.arrived, change{e, e.attrs})
	return rep, nil
}

func (b *Broker) deleteEntity(r *request) (reply, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return reply{status: http.StatusNoContent}, r.tenant.entities.delete(r.id)
}

// writeAttributes serves POST, which adds or overwrites attributes, and PATCH,
// which only overwrites. Unlike an upsert it is atomic.
func (b *Broker) writeAttributes(r *request) (reply, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	e, err := r.tenant.entities.get(r.id)
	if err != nil {
		return reply{}, err
	}
	for _, fixed := range []member{{"id", textOf(e.id)}, {"type", textOf(e.typ)}} {
		if v := keyword(r.body, fixed.name); v.kind != absent && v.text != fixed.text {
			return reply{}, fmt.Errorf("the entity's %s is %s and cannot change", fixed.name, fixed.text)
		}
	}
	var written members
	var failures []failure
	for _, m := range attributesOf(r.body) {
		attr, err := parseAttribute(m)
		if err == nil && r.Method == http.MethodPatch && e.attrs.get(m.name).kind == absent {
			err = notFound.errorf("the entity %s has no attribute %q", e.id, m.name)
		}
		if err != nil {
			failures = append(failures, failure{m.name, err})
			continue
		}
		written = append(written, attr)
	}

	rep := reply{status: http.StatusNoContent}
	switch {
	case len(failures) == 1 && len(written) == 0:
		return reply{}, failures[0].err
	case len(failures) > 0:
		rep = reply{status: http.StatusMultiStatus, body: objectOf(
			member{"updated", arrayOf(written, func(m member) value { return textOf(m.name) })},
			member{"notUpdated", arrayOf(failures, failure.ofAttribute)},
		)}
	}
	if len(written) == 0 {
		return rep, nil
	}
	e = e.updated(written)
	rep.notifications = r.tenant.match(r.arrived, change{e, written})
	return rep, r.tenant.entities.put(e.id, e)
}

// A failure is an attribute or entity that a request went on without.
type failure struct {
	name string
	err  error
}

func (f failure) ofAttribute() value {
	return objectOf(member{"attributeName", textOf(f.name)}, member{"reason", textOf(f.err.Error())})
}

func (f failure) ofEntity() value {
	status, body := describe(f.err)
	body.members = append(body.members, member{"status", intOf(status)})
	return objectOf(member{"entityId", textOf(f.name)}, member{"error", body})
}
