package console

import (
	"cmp"
	"slices"
)

// layout is what the page needs to know of the configuration. It has no address of anything.
type layout struct {
	Dev       bool       `json:"dev"`
	Guarded   bool       `json:"guarded"`
	Broker    bool       `json:"broker"`
	Redis     bool       `json:"redis"`
	Bridge    bool       `json:"bridge"`
	Providers []place    `json:"providers"`
	Workflows []workflow `json:"workflows"`
}

type place struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
	Node string `json:"node"`
}

type workflow struct {
	Name  string   `json:"name"`
	Steps []string `json:"steps"`
	// Images says that it starts as the wildfire workflow does.
	Images bool `json:"images"`
}

func (c *Console) layout(r request) (layout, error) {
	s := r.site
	l := layout{
		Dev: c.Lab != nil, Guarded: s.Token != "", Broker: s.broker != nil, Redis: s.redis != nil, Bridge: s.bridge != nil,
		Providers: []place{}, Workflows: []workflow{},
	}
	for _, p := range s.Providers {
		l.Providers = append(l.Providers, place{p.Name, string(p.Kind), cmp.Or(p.Node, p.Name)})
	}
	for _, w := range s.Workflows {
		l.Workflows = append(l.Workflows, workflow{w.Name, w.Steps, slices.Index(w.Steps, firstImageStep) == 0})
	}
	return l, nil
}
