package broker

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
)

const maxTenantName = 50

// capacity keeps a runaway client from taking the memory of the process that
// embeds the broker. Entities and subscriptions are counted for each tenant.
type capacity struct{ tenants, entities, subscriptions int }

type tenant struct {
	entities      table[entity]
	subscriptions table[*subscription]
}

func newTenant(c capacity) *tenant {
	return &tenant{
		entities:      newTable[entity]("entity", c.entities),
		subscriptions: newTable[*subscription]("subscription", c.subscriptions),
	}
}

// parseTenantName returns "" for the default tenant.
func parseTenantName(h http.Header) (string, error) {
	service := h.Get("Fiware-Service")
	name := cmp.Or(h.Get("Ngsild-Tenant"), service)
	if service != "" && service != name {
		return "", fmt.Errorf("NGSILD-Tenant %q and Fiware-Service %q differ", name, service)
	}
	if len(name) > maxTenantName {
		return "", fmt.Errorf("the tenant name is longer than %d characters", maxTenantName)
	}
	if c, found := firstOutside(name, "_-"); found {
		return "", fmt.Errorf("the tenant name %q has the forbidden character %q", name, c)
	}
	return name, nil
}

func (b *Broker) tenant(name string, create bool) (*tenant, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if t, ok := b.tenants[name]; ok {
		return t, nil
	}
	if !create {
		return nil, unknownTenant.errorf("nothing has been created in the tenant %q", name)
	}
	if named := len(b.tenants) - 1; named >= b.capacity.tenants {
		return nil, full.errorf("no room for the tenant %q: the limit is %d", name, b.capacity.tenants)
	}
	b.tenants[name] = newTenant(b.capacity)
	return b.tenants[name], nil
}

// A table holds a bounded number of rows by id. It keeps them in the order of
// their creation, so that pages do not overlap.
type table[T any] struct {
	noun  string
	limit int
	rows  []*T
	byID  map[string]*T
}

func newTable[T any](noun string, limit int) table[T] {
	return table[T]{noun: noun, limit: limit, byID: make(map[string]*T)}
}

func (t *table[T]) lookup(id string) (row T, ok bool) {
	if p := t.byID[id]; p != nil {
		return *p, true
	}
	return row, false
}

// get is lookup for a row that ought to be there.
func (t *table[T]) get(id string) (T, error) {
	row, ok := t.lookup(id)
	if !ok {
		return row, notFound.errorf("there is no %s %s", t.noun, id)
	}
	return row, nil
}

func (t *table[T]) insert(id string, row T) error {
	if t.byID[id] != nil {
		return alreadyExists.errorf("the %s %s already exists", t.noun, id)
	}
	if len(t.rows) >= t.limit {
		return full.errorf("no room for the %s %s: the limit is %d for each tenant", t.noun, id, t.limit)
	}
	t.rows, t.byID[id] = append(t.rows, &row), &row
	return nil
}

// put replaces a row, or inserts it if there is none.
func (t *table[T]) put(id string, row T) error {
	if p := t.byID[id]; p != nil {
		*p = row
		return nil
	}
	return t.insert(id, row)
}

func (t *table[T]) delete(id string) error {
	if _, err := t.get(id); err != nil {
		return err
	}
	i := slices.Index(t.rows, t.byID[id])
	t.rows = slices.Delete(t.rows, i, i+1)
	delete(t.byID, id)
	return nil
}

func (t *table[T]) all(yield func(T) bool) {
	for _, p := range t.rows {
		if !yield(*p) {
			return
		}
	}
}
