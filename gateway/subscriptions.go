package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"time"
)

// maxAdded bounds a machine's added subscriptions. Each takes a session, of which a PLC has few.
const maxAdded = 8

// The failures of a change of the subscriptions that are not the request's own fault.
var (
	errNoSubscription = errors.New("there is no such subscription")
	errNameTaken      = errors.New("another subscription has that name; remove it first")
	errUnavailable    = errors.New("the subscriptions cannot be changed")
)

// subscription is a further set of a configured machine's sensors, with an entity of its own.
// Its other fields are those of a [Machine].
type subscription struct {
	Name string
	// Machine is a configured one's entity. Its endpoint and security are used.
	Machine string
	// Type is by default the machine's, followed by Readings.
	Type            string
	Window          int
	Span, Heartbeat time.Duration
	Single          bool
	Sensors         []Sensor
}

// Entity is the id that the subscription's values are written to.
func (s subscription) Entity() string { return s.Machine + ":subscription:" + s.Name }

var subscriptionName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$`)

// machineOf checks a subscription, and returns it as a machine.
func (g *Gateway) machineOf(s subscription) (Machine, error) {
	configured := func(entity string) int {
		return slices.IndexFunc(g.config.Machines, func(m Machine) bool { return m.Entity == entity })
	}
	switch {
	case !subscriptionName.MatchString(s.Name):
		return Machine{}, fmt.Errorf("%.200q cannot name a subscription: use up to 100 letters, digits, hyphens, dots and underscores", s.Name)
	case configured(s.Machine) < 0:
		return Machine{}, fmt.Errorf("machine is %.200q; want the entity of a configured machine, such as %s", s.Machine, g.config.Machines[0].Entity)
	case configured(s.Entity()) >= 0:
		return Machine{}, fmt.Errorf("its entity, %s, is a configured machine's", s.Entity())
	}
	host := g.config.Machines[configured(s.Machine)]
	m := Machine{
		Entity: s.Entity(), Type: cmp.Or(s.Type, host.Type+"Readings"), Endpoint: host.Endpoint, Security: host.Security, Publishing: host.Publishing,
		Window: s.Window, Span: s.Span, Single: s.Single, Heartbeat: s.Heartbeat, Sensors: s.Sensors,
	}
	if err := m.Validate(); err != nil {
		return m, err
	}
	return m, g.config.admit(m)
}

// subscriptions lists those that have been added.
func (g *Gateway) subscriptions() []subscription {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.added)
}

// subscribe stores a subscription and starts it. To repeat one changes nothing.
func (g *Gateway) subscribe(s subscription) error {
	m, err := g.machineOf(s)
	if err != nil {
		return err
	}
	g.changing.Lock()
	defer g.changing.Unlock()
	siblings := 0
	for _, other := range g.added {
		switch {
		case reflect.DeepEqual(other, s):
			return nil
		case other.Name == s.Name:
			return errNameTaken
		case other.Machine == s.Machine:
			siblings++
		}
	}
	if siblings >= maxAdded {
		return fmt.Errorf("the machine has %d subscriptions, which is the limit; each takes a session on it", maxAdded)
	}
	added := append(slices.Clone(g.added), s)
	f, err := g.openFeed(m)
	if err == nil {
		err = saveSubscriptions(g.config.Data, added)
	}
	if err != nil {
		f.outlet.detach()
		return fmt.Errorf("%w: %w", errUnavailable, err)
	}
	j := &job{feed: f}
	if g.running != nil {
		j.start(g.running)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.added, g.jobs = added, append(g.jobs, j)
	return nil
}

// unsubscribe ends a subscription. What it has stored is still delivered, and its entity stays in the broker.
func (g *Gateway) unsubscribe(name string) error {
	g.changing.Lock()
	defer g.changing.Unlock()
	i := slices.IndexFunc(g.added, func(s subscription) bool { return s.Name == name })
	if i < 0 {
		return errNoSubscription
	}
	entity, added := g.added[i].Entity(), slices.Delete(slices.Clone(g.added), i, i+1)
	if err := saveSubscriptions(g.config.Data, added); err != nil {
		return fmt.Errorf("%w: %w", errUnavailable, err)
	}
	jobs := slices.Clone(g.jobs)
	if i := slices.IndexFunc(jobs, func(j *job) bool { return j.machine.Entity == entity }); i >= len(g.config.Machines) {
		if jobs[i].final.Store(true); jobs[i].stop != nil {
			if err := jobs[i].stop(); err != nil {
				g.config.Logger.Error("a subscription has ended", "error", err)
			}
		}
		jobs[i].outlet.detach()
		jobs = slices.Delete(jobs, i, i+1)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.added, g.jobs = added, jobs
	return nil
}
