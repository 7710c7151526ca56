package broker

import (
	"errors"

	"github.com/pipit-fn/pipit/internal/query"
)

// A filter is a compiled q expression, applied to an entity's attributes.
type filter func(attrs members) bool

// parseQ compiles q. An empty one lets everything through.
func parseQ(q string) (filter, error) {
	matches, err := query.Parse(q)
	if part, ok := errors.AsType[query.UnsupportedError](err); ok {
		return nil, unsupported(string(part))
	} else if err != nil {
		return nil, err
	}
	return func(attrs members) bool { return matches(attrs.find) }, nil
}

var queryKinds = [...]query.Kind{
	absent: query.Absent, boolean: query.Boolean, number: query.Number, text: query.Text,
	null: query.Other, array: query.Other, object: query.Other,
}

// find gives numbers as they are stored, not as they are rounded for output.
func (ms members) find(p query.Path) query.Value {
	v := objectOf(ms...)
	for _, name := range p.Attributes {
		v = v.get(name)
	}
	if v.kind == object { // Otherwise observedAt or unitCode, which are bare.
		v = contentOf(v)
	}
	for _, name := range p.Members {
		v = v.get(name)
	}
	return query.Value{Kind: queryKinds[v.kind], Text: v.text}
}
