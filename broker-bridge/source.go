package bridge

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// maxSources bounds the memory of positions.
const maxSources = 100_000

// The kinds of a source's streams, which begin their names.
const streamReady, streamEarly = "ready", "early"

type sourceID struct {
	route          *route
	tenant, entity string
}

func (id sourceID) stream(kind string) string {
	return kind + "/" + id.route.Name + "/" + url.PathEscape(id.tenant) + "/" + id.entity
}

// parseStream undoes [sourceID.stream].
func parseStream(name string) (kind, trigger, tenant, entity string, ok bool) {
	parts := strings.SplitN(name, "/", 4)
	if len(parts) != 4 {
		return "", "", "", "", false
	}
	tenant, err := url.PathUnescape(parts[2])
	return parts[0], parts[1], tenant, parts[3], err == nil
}

// source is the events of one entity for one trigger.
type source struct {
	sourceID
	ready string // the stream of those that are in order
	lane  *lane
	users int // guarded by the bridge's lock

	// Records of ready: the last stored, the last that the lane has finished, and the last known on disk to be finished.
	last, done, saved atomic.Uint64
	// waiting is the length of early, for those who cannot wait for mu.
	waiting atomic.Int64
	// These are the lane's: the event after done, if it has been read, and the lane's count of calls when saved last equalled done.
	head    *event
	savedAt uint64

	// mu is held from judging an event until it is stored.
	mu       sync.Mutex
	position position
	early    earlyEvents
	// heard is when an event last came, and listed when one was last taken from the broker's list.
	heard, listed time.Time
	// filling is not nil while [Bridge.fill] runs, and wakes it.
	filling chan struct{}
}

// with calls do with the sources of a route's distinct entities, locked and in the order given.
func (b *Bridge) with(r *route, tenant string, entities []string, do func([]*source) error) error {
	sources := make([]*source, 0, len(entities))
	defer func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, s := range sources {
			s.users--
		}
	}()
	b.mu.Lock()
	for _, entity := range entities {
		id := sourceID{r, tenant, entity}
		if b.sources[id] == nil && len(b.sources) >= maxSources && !b.forgetOne() {
			b.mu.Unlock()
			return fmt.Errorf("the bridge follows %d entities, which is its limit; share the triggers among several bridges", maxSources)
		}
		s := b.source(id)
		s.users++
		sources = append(sources, s)
	}
	b.mu.Unlock()
	// Always in one order, or two notifications could each wait for the other.
	for _, s := range slices.SortedFunc(slices.Values(sources), func(s, t *source) int { return strings.Compare(s.entity, t.entity) }) {
		s.mu.Lock()
	}
	defer func() {
		for _, s := range sources {
			s.mu.Unlock()
		}
	}()
	return do(sources)
}

func (b *Bridge) withOne(id sourceID, do func(*source) error) error {
	return b.with(id.route, id.tenant, []string{id.entity}, func(sources []*source) error { return do(sources[0]) })
}

// source finds or makes one. The caller holds the bridge's lock.
func (b *Bridge) source(id sourceID) *source {
	if s := b.sources[id]; s != nil {
		return s
	}
	id.tenant, id.entity = strings.Clone(id.tenant), strings.Clone(id.entity) // they may be parts of a notification
	s := &source{sourceID: id, ready: id.stream(streamReady), position: position{Version: formatVersion}}
	stored := b.spool.Stream(s.ready)
	s.last.Store(stored.Last)
	s.done.Store(stored.Done)
	s.saved.Store(stored.Done)
	if s.lane = b.lanes[s.laneID()]; s.lane == nil {
		s.lane = new(lane)
		b.lanes[s.laneID()] = s.lane
	}
	s.lane.join(s)
	b.sources[id] = s
	return s
}

// forgetOne drops the position of some entity that is at rest. It keeps those that
// a gateway writes, which would be fetched all over again.
func (b *Bridge) forgetOne() bool {
	const tries = 100
	tried := 0
	for id, s := range b.sources {
		if tried++; tried > tries {
			break
		}
		if s.users > 0 || !s.mu.TryLock() {
			continue
		}
		atRest := s.queued() == 0 && s.filling == nil && !s.position.Windowed
		s.mu.Unlock()
		if !atRest {
			continue
		}
		if left, ok := s.lane.leave(s); ok {
			if left == 0 {
				delete(b.lanes, s.laneID())
			}
			delete(b.sources, id)
			for _, r := range b.routes { // as a restart does not tell whose were forgotten
				r.knowsAll.Store(false)
			}
			b.spool.Remove(s.ready)
			b.spool.Remove(s.stream(streamEarly))
			return true
		}
	}
	return false
}

func (b *Bridge) allSources() []*source {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Values(b.sources))
}

// queued counts the events that wait or are being delivered.
func (s *source) queued() int64 {
	waiting, done := s.waiting.Load(), s.done.Load() // in this order, so that one on its way is not overlooked
	return waiting + int64(s.last.Load()-done)
}

// wake starts whatever work the source has. The caller holds its lock.
func (b *Bridge) wake(s *source) {
	if s.done.Load() < s.last.Load() {
		b.drive(s.lane)
	}
	if len(s.early) > 0 {
		b.startFilling(s)
	}
}
