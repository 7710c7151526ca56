package uaserver

import (
	"context"
	"time"

	"github.com/gopcua/opcua/ua"
)

const (
	maxSubscriptions = 64
	maxPerPublish    = 5000
	// lifetime is how long a subscription outlives its client's last publish request,
	// and so the longest that a stalled client can hold up the machine.
	lifetime = time.Minute
)

// subscription is guarded by the server's lock.
type subscription struct {
	id                    uint32
	owner                 *connection
	stop                  context.CancelFunc
	keepAlive, perPublish int
	handles               map[int][]uint32 // the client's, by variable
	queue                 []*ua.MonitoredItemNotification
	sequence              uint32
	// told is the server's clock in the last response that left nothing queued;
	// confirmed is the same, once the client has asked again.
	told, confirmed time.Time
}

type publishRequest struct {
	id uint32
	*ua.PublishRequest
}

func (sub *subscription) report(variable int, value *ua.DataValue) {
	for _, handle := range sub.handles[variable] {
		sub.queue = append(sub.queue, &ua.MonitoredItemNotification{ClientHandle: handle, Value: value})
	}
}

func (c *connection) subscribe(ctx context.Context, req *ua.CreateSubscriptionRequest) ua.Response {
	s := c.server
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.subscriptions) >= maxSubscriptions {
		return fault(req, ua.StatusBadTooManySubscriptions)
	}
	interval := min(max(time.Duration(req.RequestedPublishingInterval*float64(time.Millisecond)), time.Millisecond), 10*time.Second)
	s.lastID++
	sub := &subscription{
		id: s.lastID, owner: c, handles: map[int][]uint32{}, sequence: 1, perPublish: maxPerPublish,
		keepAlive: int(min(max(int64(req.RequestedMaxKeepAliveCount), 1), int64(lifetime/3/interval))),
	}
	if req.MaxNotificationsPerPublish > 0 {
		sub.perPublish = int(min(req.MaxNotificationsPerPublish, maxPerPublish))
	}
	ctx, sub.stop = context.WithCancel(ctx)
	s.subscriptions[sub.id] = sub
	c.publishers.Go(func() {
		c.publish(ctx, sub, interval)
		sub.stop()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.subscriptions, sub.id)
		s.changed.Broadcast()
	})
	return &ua.CreateSubscriptionResponse{
		ResponseHeader: responseHeader(req, ua.StatusOK), SubscriptionID: sub.id,
		RevisedPublishingInterval: float64(interval) / float64(time.Millisecond),
		RevisedMaxKeepAliveCount:  uint32(sub.keepAlive), RevisedLifetimeCount: uint32(lifetime / interval),
	}
}

func (c *connection) unsubscribe(req *ua.DeleteSubscriptionsRequest) ua.Response {
	c.server.mu.Lock()
	defer c.server.mu.Unlock()
	resp := &ua.DeleteSubscriptionsResponse{ResponseHeader: responseHeader(req, ua.StatusOK)}
	for _, id := range req.SubscriptionIDs {
		status := ua.StatusBadSubscriptionIDInvalid
		if sub := c.server.subscriptions[id]; sub != nil && sub.owner == c {
			sub.stop()
			status = ua.StatusOK
		}
		resp.Results = append(resp.Results, status)
	}
	return resp
}

func (c *connection) monitor(req *ua.CreateMonitoredItemsRequest) ua.Response {
	s := c.server
	s.mu.Lock()
	defer s.mu.Unlock()
	sub := s.subscriptions[req.SubscriptionID]
	if sub == nil || sub.owner != c {
		return fault(req, ua.StatusBadSubscriptionIDInvalid)
	}
	resp := &ua.CreateMonitoredItemsResponse{ResponseHeader: responseHeader(req, ua.StatusOK)}
	for _, item := range req.ItemsToCreate {
		result := &ua.MonitoredItemCreateResult{FilterResult: ua.NewExtensionObject(nil)}
		resp.Results = append(resp.Results, result)
		i, handle := s.variable(item.ItemToMonitor.NodeID), item.RequestedParameters.ClientHandle
		switch {
		case i < 0:
			result.StatusCode = ua.StatusBadNodeIDUnknown
		case len(sub.handles[i]) >= 8:
			result.StatusCode = ua.StatusBadTooManyMonitoredItems
		default:
			s.lastID++
			result.MonitoredItemID, result.RevisedQueueSize = s.lastID, maxQueued
			sub.handles[i] = append(sub.handles[i], handle)
			if s.values[i] != nil {
				sub.queue = append(sub.queue, &ua.MonitoredItemNotification{ClientHandle: handle, Value: s.values[i]})
			}
		}
	}
	s.changed.Broadcast()
	return resp
}

func (c *connection) requestPublish(req publishRequest) ua.Response {
	s := c.server
	s.mu.Lock()
	defer s.mu.Unlock()
	status := ua.StatusBadNoSubscription
	for _, sub := range s.subscriptions {
		if sub.owner == c {
			sub.confirmed, status = sub.told, ua.StatusBadTooManyPublishRequests
		}
	}
	s.changed.Broadcast()
	if status == ua.StatusBadNoSubscription || len(c.publishes) == cap(c.publishes) {
		return fault(req, status)
	}
	c.publishes <- req
	return nil
}

// publish answers a publish request at each interval in which something changed,
// and otherwise after keepAlive of them.
func (c *connection) publish(ctx context.Context, sub *subscription, interval time.Duration) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for quiet, more := 1, false; ; quiet++ {
		if !more {
			select {
			case <-ticker.C:
			case <-ctx.Done():
				return
			}
		}
		c.server.mu.Lock()
		due := len(sub.queue) > 0 || quiet >= sub.keepAlive
		c.server.mu.Unlock()
		if !due {
			continue
		}
		select {
		case req := <-c.publishes:
			resp := c.server.take(sub, req)
			if c.channel.SendResponseWithContext(ctx, req.id, resp) != nil {
				return
			}
			quiet, more = 0, resp.MoreNotifications
		case <-time.After(lifetime):
			return
		case <-ctx.Done():
			return
		}
	}
}

// take moves the oldest queued changes into a response.
func (s *Server) take(sub *subscription, req publishRequest) *ua.PublishResponse {
	s.mu.Lock()
	defer s.mu.Unlock()
	message := &ua.NotificationMessage{SequenceNumber: sub.sequence, PublishTime: s.scannedAt}
	if s.scannedAt.IsZero() {
		message.PublishTime = time.Now()
	}
	if n := min(len(sub.queue), sub.perPublish); n > 0 {
		message.NotificationData = []*ua.ExtensionObject{ua.NewExtensionObject(&ua.DataChangeNotification{MonitoredItems: sub.queue[:n]})}
		sub.queue = sub.queue[n:]
		sub.sequence++
		s.changed.Broadcast()
	}
	if len(sub.queue) == 0 {
		sub.told = s.scannedAt
	}
	return &ua.PublishResponse{
		ResponseHeader: responseHeader(req, ua.StatusOK), SubscriptionID: sub.id,
		NotificationMessage: message, MoreNotifications: len(sub.queue) > 0,
		Results: make([]ua.StatusCode, len(req.SubscriptionAcknowledgements)),
	}
}
