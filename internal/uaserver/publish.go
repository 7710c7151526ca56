package uaserver

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/gopcua/opcua/ua"
)

const (
	maxPublishRequests = 16
	// A subscription keeps so many unacknowledged messages, and changes in them. Then it forgets the oldest.
	maxSent, maxSentChanges = 4096, 10 * maxQueued
)

type publishRequest struct {
	*ua.PublishRequest
	id           uint32
	connection   *connection
	acknowledged []ua.StatusCode
}

type sentMessage struct {
	*ua.NotificationMessage
	changes int
}

func (sub *subscription) available() []uint32 {
	return each(sub.sent, func(m sentMessage) uint32 { return m.SequenceNumber })
}

func (sub *subscription) find(sequence uint32) int {
	return slices.IndexFunc(sub.sent, func(m sentMessage) bool { return m.SequenceNumber == sequence })
}

func (sub *subscription) keep(m sentMessage) {
	sub.sent = append(sub.sent, m)
	changes := 0
	for i, kept := range slices.Backward(sub.sent) {
		if changes += kept.changes; changes > maxSentChanges || len(sub.sent)-i > maxSent {
			sub.sent = slices.Delete(sub.sent, 0, i+1)
			return
		}
	}
}

func (s *Server) requestPublish(session *session, id uint32, req *ua.PublishRequest) ua.Response {
	subscribed := false
	for _, sub := range s.subscriptions {
		if sub.session == session {
			sub.confirmed, sub.asked, subscribed = sub.told, time.Now(), true
			sub.rouse()
		}
	}
	if !subscribed {
		return fault(req, ua.StatusBadNoSubscription)
	} else if len(session.publishes) == maxPublishRequests {
		return fault(req, ua.StatusBadTooManyPublishRequests)
	}
	acknowledge := func(ack *ua.SubscriptionAcknowledgement) ua.StatusCode {
		sub := s.own(session, ack.SubscriptionID)
		if sub == nil {
			return ua.StatusBadSubscriptionIDInvalid
		}
		i := sub.find(ack.SequenceNumber)
		if i < 0 {
			return ua.StatusBadSequenceNumberUnknown
		}
		sub.sent = slices.Delete(sub.sent, i, i+1)
		return ua.StatusOK
	}
	session.publishes = append(session.publishes, publishRequest{req, id, session.connection, each(req.SubscriptionAcknowledgements, acknowledge)})
	return nil
}

func (s *Server) republish(session *session, req *ua.RepublishRequest) ua.Response {
	sub := s.own(session, req.SubscriptionID)
	if sub == nil {
		return fault(req, ua.StatusBadSubscriptionIDInvalid)
	}
	i := sub.find(req.RetransmitSequenceNumber)
	if i < 0 {
		return fault(req, ua.StatusBadMessageNotAvailable)
	}
	return &ua.RepublishResponse{ResponseHeader: responseHeader(req, ua.StatusOK), NotificationMessage: sub.sent[i].NotificationMessage}
}

// publish answers a publish request at each interval in which something changed,
// and otherwise after keepAlive of them, until the subscription ends.
// It sleeps through the other intervals, so that hundreds of machines can share a process.
func (s *Server) publish(ctx context.Context, sub *subscription) {
	timer := time.NewTimer(sub.interval)
	defer timer.Stop()
	for {
		select {
		case <-timer.C:
		case <-sub.wake:
		case <-ctx.Done():
		}
		s.mu.Lock()
		if ctx.Err() != nil || s.subscriptions[sub.id] != sub || time.Since(sub.asked) > lifetime {
			s.end(sub)
			s.mu.Unlock()
			return
		}
		if wait := max(time.Until(sub.due), 0); wait > 0 || len(sub.session.publishes) == 0 {
			timer.Reset(cmp.Or(wait, time.Second)) // a request rouses it sooner
			s.mu.Unlock()
			continue
		}
		req := sub.session.publishes[0]
		sub.session.publishes = sub.session.publishes[1:]
		resp := s.take(sub, req)
		if !resp.MoreNotifications {
			sub.due = sub.tick(sub.keepAlive)
		}
		timer.Reset(time.Until(sub.due))
		s.mu.Unlock()
		req.connection.send(ctx, req.id, resp)
	}
}

// take moves the oldest queued changes into a response.
func (s *Server) take(sub *subscription, req publishRequest) *ua.PublishResponse {
	message := &ua.NotificationMessage{SequenceNumber: sub.sequence, PublishTime: s.scannedAt}
	if s.scannedAt.IsZero() {
		message.PublishTime = time.Now()
	}
	if n := min(len(sub.queue), sub.perPublish); n > 0 {
		message.NotificationData = []*ua.ExtensionObject{sub.queue[:n].notification()}
		sub.queue = sub.queue[n:]
		sub.sequence++
		sub.keep(sentMessage{message, n})
		s.changed.Broadcast()
	}
	if len(sub.queue) == 0 {
		sub.told = s.scannedAt
	}
	return &ua.PublishResponse{
		ResponseHeader: responseHeader(req, ua.StatusOK), SubscriptionID: sub.id, AvailableSequenceNumbers: sub.available(),
		NotificationMessage: message, MoreNotifications: len(sub.queue) > 0, Results: req.acknowledged,
	}
}
