package gateway

import (
	"sync/atomic"

	"github.com/pipit-fn/pipit/internal/spool"
)

// outlet is one entity's way from the spool to the broker. It outlives the entity's
// feed, so that what a machine left behind is delivered although it is no longer configured.
type outlet struct {
	entity    string
	forwarder *forwarder

	// The forwarder's lock guards these.
	epochs []epoch // oldest first
	fed    bool    // the last epoch is being written
	// busy is set from when it is queued until a worker has found nothing more to send, and woken if it should look again.
	busy, woken bool

	// Only the worker that has it uses these.
	failures int
	// alone keeps it out of others' requests, after one that it may have spoilt.
	alone bool

	written, rejected, unreadable atomic.Int64
}

// wake says that there may be more to send.
func (o *outlet) wake() {
	f := o.forwarder
	f.mu.Lock()
	defer f.mu.Unlock()
	if o.woken = true; !o.busy {
		o.busy = true
		f.busy++
		f.enqueue(o)
	}
}

// outlet returns an entity's. The caller holds the lock.
func (f *forwarder) outlet(entity string) *outlet {
	if f.outlets[entity] == nil {
		f.outlets[entity] = &outlet{entity: entity, forwarder: f}
	}
	return f.outlets[entity]
}

// load finds the epochs in the spool.
func (f *forwarder) load() error {
	for _, stream := range f.spool.Streams() { // whose names sort by generation
		e, err := parseEpoch(stream.Name)
		if err != nil {
			return err
		}
		o := f.outlet(e.entity)
		o.epochs = append(o.epochs, e)
		o.wake()
	}
	return nil
}

// renew gives each entity a new epoch after damage. That is stored at once, as the
// next start finds the spool mended, and would give the lost numbers out again.
func (f *forwarder) renew() {
	var entries []spool.Entry
	for _, o := range f.outlets {
		last := o.epochs[len(o.epochs)-1]
		e := newEpoch(o.entity, last.kind, last.generation+1)
		o.epochs, entries = append(o.epochs, e), append(entries, spool.Entry{Stream: e.stream, State: []byte{checkpointVersion}})
	}
	if err := f.spool.Append(entries...); err != nil { // a spool that is full must still drain
		f.logger.Error("the new epochs are not stored; do not restart the gateway before each machine has stored a window", "error", err)
	}
}

// attach returns a machine's outlet and its latest epoch, or a new one if that cannot be used.
func (f *forwarder) attach(m Machine) (*outlet, epoch) {
	f.mu.Lock()
	defer f.mu.Unlock()
	o := f.outlet(m.Entity)
	var last epoch
	if o.fed = true; len(o.epochs) > 0 {
		last = o.epochs[len(o.epochs)-1]
	}
	if last.kind != m.Type {
		last = newEpoch(m.Entity, m.Type, last.generation+1)
		o.epochs = append(o.epochs, last)
	}
	return o, last
}

func (o *outlet) detach() {
	o.forwarder.mu.Lock()
	defer o.forwarder.mu.Unlock()
	o.fed = false
}

// prune forgets the epochs that are over and of which nothing is held.
func (f *forwarder) prune() {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, o := range f.outlets {
		for len(o.epochs) > 1 || len(o.epochs) == 1 && !o.fed {
			if s := f.spool.Stream(o.epochs[0].stream); s.First <= s.Last {
				break
			}
			f.spool.Remove(o.epochs[0].stream)
			o.epochs = o.epochs[1:]
		}
		if len(o.epochs) == 0 && !o.busy {
			delete(f.outlets, o.entity)
		}
	}
}
