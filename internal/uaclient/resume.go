package uaclient

import (
	"context"
	"errors"

	"github.com/gopcua/opcua/ua"
)

// open gives the subscription a session, and the old one's position if that is to be had.
// It leaves nothing of the old one on the server that it could remove.
func (s *Subscription) open(ctx context.Context, server Server, old *bookmark) (err error) {
	if old != nil && old.endpoint != digestEndpoint(server) {
		old = nil
	}
	var reactivated bool
	if s.session, reactivated, err = reopen(ctx, server, old); err != nil || old == nil {
		return err
	}
	held := false
	if s.session.started.Equal(old.started) {
		held, err = s.session.claim(ctx, old.id, reactivated)
	}
	switch {
	case err != nil && reactivated:
		s.session.leave()
		return err
	case err != nil:
		s.session.Close()
		return err
	case held && old.digest == digestItems(s.request) && len(old.items) == len(s.nodes):
		s.position, s.resumed = old.position, true
	case held:
		_, _ = ask[ua.DeleteSubscriptionsResponse](ctx, s.session, &ua.DeleteSubscriptionsRequest{SubscriptionIDs: []uint32{old.id}}) // else it expires
	case reactivated: // a subscription that an unrecorded attempt made in it must not answer for ours
		s.session.Close()
		return s.open(ctx, server, nil)
	}
	return nil
}

// reopen prefers the old session: a PLC has few, and lets no anonymous client on
// an unsecured channel move a subscription to another.
func reopen(ctx context.Context, server Server, old *bookmark) (s *Session, reactivated bool, err error) {
	if old != nil && old.session.Type() <= ua.NodeIDTypeNumeric {
		// A server that counts its tokens may have restarted, and given ours to another client.
		probe, err := Dial(ctx, server)
		if err == nil {
			if probe.Close(); !probe.started.Equal(old.started) {
				old = nil
			}
		} else if !errors.Is(err, ua.StatusBadTooManySessions) {
			return nil, false, err
		}
	}
	if s, err = connect(ctx, server); err != nil {
		return nil, false, err
	}
	if old != nil {
		s.token, s.nonce = old.session, old.nonce
		if err = s.activate(ctx); err == nil {
			if err = s.settle(ctx); err != nil {
				s.leave()
			}
			return s, true, err
		}
		s.leave() // some servers keep a connection to the session that it has asked for
		if _, said := errors.AsType[ua.StatusCode](err); !said {
			return nil, false, err
		}
		return reopen(ctx, server, nil)
	}
	return s, false, s.begin(ctx, lifetime)
}

// claim reports whether the server still has a subscription, and makes it this session's.
func (s *Session) claim(ctx context.Context, subscription uint32, reactivated bool) (held bool, err error) {
	requests := []ua.Request{&ua.TransferSubscriptionsRequest{SubscriptionIDs: []uint32{subscription}}}
	if reactivated {
		requests = append([]ua.Request{&ua.SetPublishingModeRequest{PublishingEnabled: true, SubscriptionIDs: []uint32{subscription}}}, requests...)
	}
	for _, req := range requests {
		// Both responses start with their number of results, and the first one's status.
		resp, err := ask[struct {
			Results int32
			First   ua.StatusCode
		}](ctx, s, req)
		if _, said := s.refusal(err); err != nil && !said {
			return false, err
		} else if err == nil && resp.Results == 1 && !isBad(resp.First) {
			return true, nil
		}
	}
	return false, nil
}
