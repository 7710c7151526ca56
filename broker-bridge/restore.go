package bridge

import (
	"errors"

	"github.com/pipit-fn/pipit/internal/spool"
)

// restore takes up the spool's streams. It changes nothing before it has read them all.
func (b *Bridge) restore() (err error) {
	if b.manifest, err = readManifest(b.spool); err != nil {
		return err
	}
	for _, stream := range b.spool.Streams() {
		kind, trigger, tenant, entity, ok := parseStream(stream.Name)
		switch r := b.routes[subscriptionID(trigger)]; {
		case !ok:
		case r == nil:
			b.parked[trigger] = append(b.parked[trigger], stream.Name)
		case kind == streamEarly:
			err = b.restoreEarly(b.source(sourceID{r, tenant, entity}), stream)
		case stream.State != nil:
			err = decodeState("the position of "+entity, stream.State, &b.source(sourceID{r, tenant, entity}).position)
		default: // damage has taken the position, but not every event
			b.source(sourceID{r, tenant, entity})
		}
		if err != nil {
			return err
		}
	}
	for _, s := range b.sources {
		if done := min(s.position.Delivered, s.last.Load()); done > s.done.Load() {
			s.done.Store(done)
			s.saved.Store(done)
			b.spool.Done(s.ready, done)
		}
	}
	for trigger, streams := range b.parked {
		if b.waitingIn(streams) == 0 {
			b.unpark(trigger)
		}
	}
	if err := b.adopt(); err != nil { // a full spool must still be delivered
		b.config.Logger.Error("cannot store since when the triggers are configured; that is tried again", "error", err)
	}
	return nil
}

func (b *Bridge) restoreEarly(s *source, stream spool.Stream) error {
	for n := stream.Done + 1; n <= stream.Last; n++ {
		if e, err := readEvent(b.spool, stream.Name, n); err == nil {
			b.hold(s, earlyOf(e, n))
		} else if !errors.Is(err, spool.ErrGone) {
			return err
		}
	}
	return nil
}
