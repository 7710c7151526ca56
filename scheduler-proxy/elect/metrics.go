package elect

import (
	"errors"
	"sync/atomic"

	"github.com/pipit-fn/pipit/internal/telemetry"
)

// tally counts answers of one kind.
type tally struct{ ok, failed atomic.Int64 }

func (t *tally) count(err error) {
	if err == nil {
		t.ok.Add(1)
	} else {
		t.failed.Add(1)
	}
}

func (s *Service) measure(to telemetry.Scrape) {
	status := s.Status()
	to.Gauge("pipit_elect_nodes", "Nodes in the topology.", float64(status.Nodes))
	to.Flag("pipit_elect_listed", "Whether the topology lists this node, without which its elections fail.", status.Listed)
	to.Flag("pipit_elect_stale", "Whether the topology is out of date.", status.Stale)
	for kind, t := range map[string]*tally{"election": &s.elections, "placement": &s.placements} {
		to.With("kind", kind).Counters("pipit_elect_requests_total", "Elections and placements, by how they ended.", "outcome", telemetry.Counts{"ok": t.ok.Load(), "failed": t.failed.Load()})
	}
}

// ready does not mind a stale topology, which is still the best that is known.
func (s *Service) ready() error {
	if errors.Is(s.view.Load().unlisted, ErrUnlisted) {
		return ErrUnlisted // without the node's name
	}
	return nil
}
