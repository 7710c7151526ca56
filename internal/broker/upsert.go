package broker

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// upsert reads, merges and replaces as separate steps, as Orion-LD does with its
// database. Whatever another request writes to the same entities in between is
// lost. Do not close the gap: it is why Pipit gives each entity one writer.
func (b *Broker) upsert(r *request) (reply, error) {
	options := r.params.list("options")
	update, replace := slices.Contains(options, "update"), slices.Contains(options, "replace")
	if update && replace {
		return reply{}, errors.New("the options update and replace exclude each other")
	}
	var u batch
	incoming := u.parse(r.body.items, r.jsonld)

	b.mu.Lock()
	current := r.tenant.read(incoming)
	b.mu.Unlock()

	changes := u.merge(current, incoming, update, replace)
	time.Sleep(b.opts.StoreLatency)

	b.mu.Lock()
	notifications := r.tenant.match(r.arrived, u.store(r.tenant, changes)...)
	b.mu.Unlock()

	rep := u.reply()
	rep.notifications = notifications
	return rep, nil
}

// read returns the stored state of those entities that have one.
func (t *tenant) read(entities []entity) map[string]entity {
	current := make(map[string]entity, len(entities))
	for _, e := range entities {
		if stored, ok := t.entities.lookup(e.id); ok {
			current[e.id] = stored
		}
	}
	return current
}

// A batch carries an upsert's entities through its steps and notes how each fared.
type batch struct {
	created, stored []string
	failures        []failure
}

func (u *batch) parse(docs []value, j jsonld) []entity {
	entities := make([]entity, 0, len(docs))
	for _, doc := range docs {
		e, err := parseEntity(doc)
		if err := cmp.Or(doc.want(object, "an entity"), j.check(doc), err); err != nil {
			u.failures = append(u.failures, failure{cmp.Or(keyword(doc, "id").text, "no entity id"), err})
			continue
		}
		entities = append(entities, e)
	}
	return entities
}

// merge applies the incoming entities to current in order, so a repeated id
// builds on its earlier appearance and each state on the way is a change.
// Replacing is the default, but only asking for it lets a type change.
func (u *batch) merge(current map[string]entity, incoming []entity, update, replace bool) []change {
	changes := make([]change, 0, len(incoming))
	for _, e := range incoming {
		c := change{e, e.attrs}
		switch old, exists := current[e.id]; {
		case exists && old.typ != e.typ && !replace:
			err := fmt.Errorf("the type is %s, and changing it to %s needs options=replace", old.typ, e.typ)
			u.failures = append(u.failures, failure{e.id, err})
			continue
		case exists && update:
			c.entity = old.updated(e.attrs)
		}
		current[e.id] = c.entity
		changes = append(changes, c)
	}
	return changes
}

// store returns the changes that the tenant had room for.
func (u *batch) store(t *tenant, changes []change) []change {
	kept := changes[:0]
	for _, c := range changes {
		_, existed := t.entities.lookup(c.id)
		if err := t.entities.put(c.id, c.entity); err != nil {
			u.failures = append(u.failures, failure{c.id, err})
			continue
		}
		if !existed {
			u.created = append(u.created, c.id)
		}
		u.stored, kept = append(u.stored, c.id), append(kept, c)
	}
	return kept
}

func (u *batch) reply() reply {
	switch {
	case len(u.failures) > 0:
		return reply{status: http.StatusMultiStatus, body: objectOf(
			member{"success", arrayOf(distinct(u.stored, func(id string) string { return id }), textOf)},
			member{"errors", arrayOf(distinct(u.failures, func(f failure) string { return f.name }), failure.ofEntity)},
		)}
	case len(u.created) > 0:
		return reply{status: http.StatusCreated, body: arrayOf(u.created, textOf)}
	default:
		return reply{status: http.StatusNoContent}
	}
}

// distinct returns the first of the items that have each id.
func distinct[T any](items []T, id func(T) string) (firsts []T) {
	seen := make(map[string]bool, len(items))
	for _, item := range items {
		if !seen[id(item)] {
			seen[id(item)], firsts = true, append(firsts, item)
		}
	}
	return firsts
}
