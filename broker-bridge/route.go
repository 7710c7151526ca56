package bridge

import (
	"cmp"
	"context"
	"log/slog"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/query"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	// maxKey keeps an Idempotency-Key within what platforms allow for a header.
	maxKey = 512
	// stellioDefault is what Stellio calls the tenant that others leave unnamed.
	stellioDefault = "urn:ngsi-ld:tenant:default"
)

// route is a trigger at work, with its defaults filled in.
type route struct {
	Trigger
	broker  *ngsild.Client
	caller  *caller
	logger  *slog.Logger
	pattern *regexp.Regexp
	filter  query.Filter
	rules   rules
	// subscribed says that its subscription was in force at the last look.
	subscribed atomic.Bool
	// lapsed has a value when the broker may hold writes that it has not notified.
	lapsed chan struct{}
	// undecided says that a catch-up is to be repeated once every gateway has said what it holds.
	undecided atomic.Bool
	// knowsAll says that an entity without a position is new, and neither older than the trigger nor forgotten.
	knowsAll atomic.Bool

	warnOfIRIs      sync.Once
	counts          counts
	deliverySeconds prometheus.Observer
}

// counts are those of [TriggerStatus], and the failures that are logged ever more rarely.
type counts struct {
	received, fetched, replayed, delivered, failed, stale atomic.Int64
	duplicates, filtered, malformed, refused              atomic.Int64
	missed, lost, reminded                                atomic.Int64

	refusals, storeFailures, reminderFailures atomic.Int64
}

// notable counts a failure, and reports whether it is worth a line in the log.
func notable(failures *atomic.Int64) bool { return backoff.Notable(int(failures.Add(1))) }

// newRoute takes a valid trigger. Its calls end when the context does.
func newRoute(calls context.Context, t Trigger, c Config) *route {
	t.Tenant, t.RetryFor = cmp.Or(t.Tenant, c.Broker.Tenant()), cmp.Or(t.RetryFor, defaultRetryFor)
	r := &route{
		Trigger: t, broker: c.Broker.WithTenant(t.Tenant), caller: newCaller(calls, c.ProxyURL+t.target(), c.Token, c.trust),
		logger: c.Logger.With("trigger", t.Name), pattern: regexp.MustCompilePOSIX(t.IDPattern), lapsed: make(chan struct{}, 1),
		rules: rules{backfill: t.Backfill, patience: cmp.Or(c.Patience, defaultPatience), hasQ: t.Q != "", hasAttributes: len(t.Attributes) > 0},
	}
	r.filter, _ = query.Parse(t.Q)
	if t.MaxAge > 0 { // a fresh event must not go stale in waiting for older ones
		r.rules.patience = min(r.rules.patience, t.MaxAge/2)
	}
	return r
}

// tenantOf takes the tenant that a notification names, and spells the trigger's own as it does.
func (r *route) tenantOf(named string) string {
	if named == "" || strings.EqualFold(named, cmp.Or(r.Tenant, stellioDefault)) {
		return r.Tenant
	}
	return named
}

func (r *route) selects(tenant, entityType, id string) bool {
	return tenant == r.Tenant && entityType == r.Type && r.pattern.MatchString(id)
}

func (r *route) watches(name string) bool {
	return len(r.Attributes) == 0 || slices.Contains(r.Attributes, name) || slices.Contains(r.Attributes, localName(name))
}

func (r *route) watchesAny(e entity) bool { return len(r.Attributes) == 0 || e.has(r.watches) }

// scan leaves a gateway's stamp out if the trigger watches only what others write to the
// entity. The stamp does not move with their writes, which would pass for duplicates.
func (r *route) scan(raw string) (entity, error) {
	e, err := scan(raw)
	if err != nil || !e.windowed || len(r.Attributes) == 0 {
		return e, err
	}
	for name, attribute := range e.attributes {
		if r.watches(name) && highestSeq(attribute.Raw) > 0 {
			return e, nil
		}
	}
	return entity{raw: e.raw, id: e.id, typ: e.typ}, nil
}

// passes reports whether a broker would notify a write of the whole entity, if the trigger selects it.
func (r *route) passes(e entity) bool { return r.watchesAny(e) && r.filter(e.find) }

// event makes one of an entity that has just come. One without a stamp still needs its identity.
func (r *route) event(e entity, now time.Time) event {
	made := event{stamp: e.stamp, windowed: e.windowed, arrived: now, body: e.raw}
	if r.MaxAge > 0 || e.stamped() && !e.windowed {
		made.observed = e.observedAt()
	}
	return made
}

// keyOf is the Idempotency-Key of the source's event with the given identity.
func (s *source) keyOf(identity string) string {
	key := s.route.Name + "/" + url.PathEscape(s.tenant) + "/" + url.PathEscape(s.entity) + "/" + identity
	if len(key) > maxKey {
		return digest(key)
	}
	return key
}
