package uaserver

import (
	"context"
	"time"

	"github.com/gopcua/opcua/ua"
)

const (
	maxSubscriptions = 64
	maxPerPublish    = 5000
	// lifetime is how long a session outlives its connection, and a subscription its client's
	// last publish request. So it is the longest that a stalled client can hold up the machine.
	lifetime = time.Minute
)

// subscription is guarded by the server's lock.
type subscription struct {
	id                    uint32
	session               *session
	wake                  chan struct{} // a change or a publish request has come, or the end
	began, asked, due     time.Time
	interval              time.Duration
	keepAlive, perPublish int
	handles               map[int][]uint32 // the client's, by variable
	queue                 changes
	sequence              uint32
	sent                  []sentMessage // and not yet acknowledged, oldest first
	// told is the server's clock in the last response that left nothing queued;
	// confirmed is the same, once the client has asked again.
	told, confirmed time.Time
}

func (sub *subscription) full() bool { return len(sub.queue) >= maxQueued }

func (sub *subscription) report(variable int, value *ua.DataValue) {
	for _, handle := range sub.handles[variable] {
		sub.enqueue(handle, value)
	}
}

func (sub *subscription) enqueue(handle uint32, value *ua.DataValue) {
	if len(sub.queue) == 0 && sub.tick(1).Before(sub.due) {
		sub.due = sub.tick(1)
		sub.rouse()
	}
	sub.queue = append(sub.queue, change{handle, value})
}

// tick returns the end of the nth publishing interval from now.
func (sub *subscription) tick(n int) time.Time {
	return sub.began.Add(time.Since(sub.began).Truncate(sub.interval) + time.Duration(n)*sub.interval)
}

func (sub *subscription) rouse() {
	select {
	case sub.wake <- struct{}{}:
	default:
	}
}

func (c *connection) subscribe(ctx context.Context, session *session, req *ua.CreateSubscriptionRequest) ua.Response {
	s := c.server
	if len(s.subscriptions) >= maxSubscriptions {
		return fault(req, ua.StatusBadTooManySubscriptions)
	}
	interval := min(max(time.Duration(req.RequestedPublishingInterval*float64(time.Millisecond)), time.Millisecond), 10*time.Second)
	s.lastID++
	sub := &subscription{
		id: s.lastID, session: session, wake: make(chan struct{}, 1), handles: map[int][]uint32{}, sequence: 1, perPublish: maxPerPublish,
		began: time.Now(), asked: time.Now(), interval: interval, keepAlive: int(min(max(int64(req.RequestedMaxKeepAliveCount), 1), int64(lifetime/3/interval))),
	}
	if req.MaxNotificationsPerPublish > 0 {
		sub.perPublish = int(min(req.MaxNotificationsPerPublish, maxPerPublish))
	}
	sub.due, s.subscriptions[sub.id] = sub.tick(sub.keepAlive), sub
	c.publishers.Go(func() { s.publish(ctx, sub) })
	return &ua.CreateSubscriptionResponse{
		ResponseHeader: responseHeader(req, ua.StatusOK), SubscriptionID: sub.id,
		RevisedPublishingInterval: float64(interval) / float64(time.Millisecond),
		RevisedMaxKeepAliveCount:  uint32(sub.keepAlive), RevisedLifetimeCount: uint32(lifetime / interval),
	}
}

func (s *Server) end(sub *subscription) {
	delete(s.subscriptions, sub.id)
	sub.rouse()
	s.changed.Broadcast()
}

// own returns a subscription of the session, or nil.
func (s *Server) own(session *session, id uint32) *subscription {
	if sub := s.subscriptions[id]; sub != nil && sub.session == session {
		return sub
	}
	return nil
}

func (s *Server) forOwn(session *session, ids []uint32, do func(*subscription)) []ua.StatusCode {
	return each(ids, func(id uint32) ua.StatusCode {
		sub := s.own(session, id)
		if sub == nil {
			return ua.StatusBadSubscriptionIDInvalid
		}
		do(sub)
		return ua.StatusOK
	})
}

func (s *Server) transfer(to *session, req *ua.TransferSubscriptionsRequest) ua.Response {
	return &ua.TransferSubscriptionsResponse{
		ResponseHeader: responseHeader(req, ua.StatusOK),
		Results: each(req.SubscriptionIDs, func(id uint32) *ua.TransferResult {
			sub := s.subscriptions[id]
			if sub == nil {
				return &ua.TransferResult{StatusCode: ua.StatusBadSubscriptionIDInvalid}
			}
			sub.session, sub.asked = to, time.Now()
			for variable, value := range s.values {
				if req.SendInitialValues && value != nil {
					sub.report(variable, value)
				}
			}
			return &ua.TransferResult{AvailableSequenceNumbers: sub.available()}
		}),
	}
}

func (s *Server) monitor(session *session, req *ua.CreateMonitoredItemsRequest) ua.Response {
	sub := s.own(session, req.SubscriptionID)
	if sub == nil {
		return fault(req, ua.StatusBadSubscriptionIDInvalid)
	}
	create := func(item *ua.MonitoredItemCreateRequest) *ua.MonitoredItemCreateResult {
		result := &ua.MonitoredItemCreateResult{FilterResult: ua.NewExtensionObject(nil)}
		handle := item.RequestedParameters.ClientHandle
		switch i, found := s.index[name(item.ItemToMonitor.NodeID)]; {
		case !found:
			result.StatusCode = ua.StatusBadNodeIDUnknown
		case len(sub.handles[i]) >= 8:
			result.StatusCode = ua.StatusBadTooManyMonitoredItems
		default:
			s.lastID++
			result.MonitoredItemID, result.RevisedQueueSize = s.lastID, maxQueued
			sub.handles[i] = append(sub.handles[i], handle)
			if s.values[i] != nil {
				sub.enqueue(handle, s.values[i])
			}
		}
		return result
	}
	return &ua.CreateMonitoredItemsResponse{ResponseHeader: responseHeader(req, ua.StatusOK), Results: each(req.ItemsToCreate, create)}
}
