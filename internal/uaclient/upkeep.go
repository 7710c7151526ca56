package uaclient

import (
	"context"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

// upkeep mends items between reports.
type upkeep struct {
	due     time.Time
	retries int
	audited int // the next item's index
	// refusals and readings go into the next report.
	refusals []Change
	readings []reading
}

type reading struct {
	item int
	wire.Value
}

// mend tries the missing items again, at most 8 s apart, audits the quiet ones and reads the stale ones.
// It waits until the server's backlog is in, which may show that neither is needed.
func (s *Subscription) mend(ctx context.Context) error {
	if s.behind || s.call != nil || s.answered.IsZero() || time.Now().Before(s.due) {
		return nil
	}
	gone := s.inState(missing)
	if s.retries++; len(gone) == 0 {
		s.retries = 0
	} else if s.retries&(s.retries-1) == 0 || s.retries%8 == 0 {
		if err := s.retry(ctx, gone); err != nil {
			return err
		}
	}
	s.due = time.Now().Add(time.Second)
	if err := s.audit(ctx); err != nil {
		return err
	}
	return s.refresh(ctx)
}

// audit asks, for a few of the quiet items in turn, whether their nodes still exist. Not every server says when one goes.
func (s *Subscription) audit(ctx context.Context) error {
	const atOnce = 50
	var quiet []int
	for n := 0; n < len(s.items) && len(quiet) < atOnce; n++ {
		if it := &s.items[s.audited]; it.active {
			it.active = false
		} else if it.state != missing {
			quiet = append(quiet, s.audited)
		}
		s.audited = (s.audited + 1) % len(s.items)
	}
	classes, err := s.read(ctx, quiet, ua.AttributeIDNodeClass)
	for _, class := range classes {
		if vanished(class.Status) {
			s.refuse(class.item, class.Status, class.Status)
		}
	}
	return err
}

func (s *Subscription) retry(ctx context.Context, gone []int) error {
	var ids []uint32
	for _, i := range gone {
		if s.items[i].id != 0 {
			ids = append(ids, s.items[i].id)
		}
	}
	_, err := inBatches[ua.StatusCode](ctx, s.session, ids, func(batch []uint32) ua.Request {
		return &ua.DeleteMonitoredItemsRequest{SubscriptionID: s.id, MonitoredItemIDs: batch}
	})
	if _, said := s.session.refusal(err); err != nil && !said {
		return err
	}
	for _, i := range gone {
		s.items[i].id = 0
	}
	if err := s.session.survey(ctx); err != nil {
		return err
	}
	return s.monitor(ctx)
}

// refresh reads what a lost message may have changed, or a sensor that then stays the same would be wrong for good.
func (s *Subscription) refresh(ctx context.Context) (err error) {
	s.readings, err = s.read(ctx, s.inState(stale), ua.AttributeIDValue)
	return err
}

// read returns an attribute of those items for which the server gives it.
func (s *Subscription) read(ctx context.Context, items []int, attribute ua.AttributeID) (readings []reading, err error) {
	var nodes []*ua.NodeID
	for _, i := range items {
		if node, err := s.session.resolve(s.nodes[i]); err == nil {
			nodes, readings = append(nodes, node), append(readings, reading{item: i})
		}
	}
	values, err := s.session.read(ctx, nodes, attribute)
	for n, value := range values {
		readings[n].Value = value
	}
	if _, said := s.session.refusal(err); said {
		err = nil
	}
	return readings[:len(values)], err
}

// addMended ends a report. A reading counts only if the server had nothing queued for its item.
func (s *Subscription) addMended(r *Report) {
	for _, change := range s.refusals {
		if s.items[change.Item].state == missing {
			change.Time = r.At.Truncate(time.Microsecond)
			r.Changes = append(r.Changes, change)
		}
	}
	for _, reading := range s.readings {
		if it := &s.items[reading.item]; it.state == stale && !r.More {
			it.state = fresh
			s.add(r, reading.item, &reading.Value)
		}
	}
	s.refusals, s.readings = nil, nil
}
