package broker

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

func (b *Broker) getEntity(r *request) (reply, error) {
	v, err := parseView(r.params)
	if err != nil {
		return reply{}, err
	}
	b.mu.Lock()
	e, err := r.tenant.entities.get(r.id)
	b.mu.Unlock()
	if err != nil {
		return reply{}, err
	}
	return r.jsonld.found(v.render(e)), nil
}

func (b *Broker) listEntities(r *request) (reply, error) {
	v, viewErr := parseView(r.params)
	selects, queryErr := parseQuery(r.params)
	if err := cmp.Or(viewErr, queryErr); err != nil {
		return reply{}, err
	}
	// Filtering a copy keeps a costly query from holding up writers.
	b.mu.Lock()
	all := slices.Collect(r.tenant.entities.all)
	b.mu.Unlock()
	return page(r, slices.DeleteFunc(all, func(e entity) bool { return !selects(e) }), v.render)
}

func parseView(p params) (view, error) {
	if len(p.list("options")) > 1 {
		return view{}, fmt.Errorf("options=%s names more than one format", p["options"])
	}
	return view{format: cmp.Or(formats[p["options"]], normalized), attrs: p.list("attrs")}, nil
}

// parseQuery returns the test that an entity must pass to be listed.
func parseQuery(p params) (func(entity) bool, error) {
	ids, types, attrs := p.list("id"), p.list("type"), p.list("attrs")
	pattern, patternErr := parseIDPattern(p["idPattern"])
	q, qErr := parseQ(p["q"])
	local, localErr := p.flag("local")
	err := cmp.Or(patternErr, qErr, localErr)
	for _, id := range ids {
		err = cmp.Or(err, checkURI(textOf(id), "id"))
	}
	if err != nil {
		return nil, err
	}
	if !local && cmp.Or(p["id"], p["type"], p["attrs"], p["idPattern"], p["q"]) == "" {
		return nil, errors.New("the query is too broad: give type, id, idPattern, attrs, q or local=true")
	}
	return func(e entity) bool {
		return (ids == nil || slices.Contains(ids, e.id)) &&
			(types == nil || slices.Contains(types, e.typ)) &&
			(pattern == nil || pattern.MatchString(e.id)) &&
			(attrs == nil || e.attrs.hasAny(attrs)) &&
			q(e.attrs)
	}, nil
}
