package bridge

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// earlyShare is the part of the spool that early events may take. They can leave it only
// through the rest, and the events that they wait for must fit too.
const earlyShare = 4

var errTooManyEarly = errors.New("a quarter of the spool holds events that wait for a gateway to supply earlier ones")

// change is what is about to happen to a locked source. None of it has until it is committed.
type change struct {
	s            *source
	position     position
	ready, early []event
	// replayed follow ready, and have no age.
	replayed []event
	gaps     []gap
	// received counts the events that are news of the entity.
	received, duplicates, filtered int64
}

// gap is a range of events that is given up.
type gap struct {
	epoch       string
	first, last uint64
	cause       string
}

func (s *source) change() *change { return &change{s: s, position: s.position} }

// offer judges a stamped event that comes from the broker. A gateway that may hold
// its entity is asked before an epoch begins, as an older one may be unfinished.
func (c *change) offer(e event, gateways bool) {
	p := &c.position
	alone := len(c.s.early)+len(c.early) == 0 && (!e.windowed || !gateways)
	if alone && len(p.Epochs) == 0 && c.s.route.knowsAll.Load() { // so whatever came before this is a gap
		p.moveTo(ngsild.Stamp{Epoch: e.stamp.Epoch})
	}
	last, known := p.seq(e.stamp.Epoch)
	first := !known && e.stamp.Seq == 1 && alone
	_, held := c.s.early.place(e.stamp)
	switch {
	case held, known && e.stamp.Seq <= last && !p.Assumed && !p.rewound(e):
		c.duplicates++
		return
	case first, known && e.stamp.Seq <= last+1:
		c.put(e)
	default:
		c.early = append(c.early, e)
	}
	c.received++
}

// put makes a stamped event the next in order.
func (c *change) put(e event) {
	c.position.moveTo(e.stamp)
	if c.position.Windowed = e.windowed; !e.windowed && e.observed.After(c.position.Latest) {
		c.position.Latest = e.observed
	}
	c.ready = append(c.ready, e)
}

// skipTo gives up the events of a known epoch up to a seq. With a cause, they are counted as missed.
func (c *change) skipTo(to ngsild.Stamp, cause string) {
	if last, _ := c.position.seq(to.Epoch); to.Seq > last {
		c.position.moveTo(to)
		if cause != "" {
			c.gaps = append(c.gaps, gap{to.Epoch, last + 1, to.Seq, cause})
		}
	}
}

// commit stores the changes with one write, and then makes them. Early events beyond
// their share are left out, with an error; any other error leaves out everything.
func (b *Bridge) commit(changes ...*change) error {
	var crowded error
	entries := make([]spool.Entry, 0, len(changes))
	for _, c := range changes {
		if len(c.early) > 0 && b.earlyBytes.Load() > int64(b.config.Spool.Size)/earlyShare {
			c.s.route.counts.refused.Add(int64(len(c.early)))
			c.received, c.early, crowded = c.received-int64(len(c.early)), nil, errTooManyEarly
		}
		if maxAge := c.s.route.MaxAge; maxAge > 0 {
			c.position.Clock.date(c.ready, maxAge)
		}
		c.ready = append(c.ready, c.replayed...)
		c.position.Delivered = c.s.done.Load()
		state, err := json.Marshal(&c.position)
		if err != nil {
			return err
		}
		entries = append(entries, spool.Entry{Stream: c.s.ready, Records: encodeAll(c.ready), State: state})
		if len(c.early) > 0 {
			entries = append(entries, spool.Entry{Stream: c.s.stream(streamEarly), Records: encodeAll(c.early)})
		}
	}
	if err := b.spool.Append(entries...); err != nil {
		return err
	}
	for _, c := range changes {
		b.apply(c)
	}
	return crowded
}

func encodeAll(events []event) [][]byte {
	records := make([][]byte, len(events))
	for i, e := range events {
		records[i] = e.encode()
	}
	return records
}

func (b *Bridge) apply(c *change) {
	s, r := c.s, c.s.route
	if len(c.early) > 0 {
		before := b.spool.Stream(s.stream(streamEarly)).Last - uint64(len(c.early))
		for i, e := range c.early {
			if !b.hold(s, earlyOf(e, before+uint64(i)+1)) {
				c.received, c.duplicates = c.received-1, c.duplicates+1
			}
		}
	}
	if s.position = c.position; c.received > 0 {
		s.heard = time.Now()
	}
	r.counts.received.Add(c.received + int64(len(c.replayed)))
	r.counts.replayed.Add(int64(len(c.replayed)))
	r.counts.duplicates.Add(c.duplicates)
	r.counts.filtered.Add(c.filtered)
	for _, g := range c.gaps {
		r.counts.missed.Add(int64(g.last - g.first + 1))
		r.logger.Error("events are missed", "entity", s.entity, "epoch", g.epoch, "first", g.first, "last", g.last, "cause", g.cause)
	}
	s.saved.Store(c.position.Delivered)
	s.last.Add(uint64(len(c.ready)))
	b.wake(s)
}
