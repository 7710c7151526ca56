package uaclient

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/uaclient/channel"
	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

const (
	// stallAfter is how late a keep-alive may be before the silence counts as a gap.
	stallAfter = time.Second
	// A report is gathered from messages until it has so many of them, or of changes.
	maxMessages, maxChanges = 1000, 100_000
	maxAcknowledgements     = 250
)

// Report is what the server had to tell at one time, which may be nothing.
type Report struct {
	// At is by the server's clock. It is zero if an error came before anything else.
	At      time.Time
	Changes []Change
	// More is set if the server has further changes ready, which may be from before At.
	More bool
	// Stalled is set if the server had missed its keep-alives, so that the time
	// before it without changes is not known to have had none.
	Stalled bool
	// Lost is a cause, if values before or in this report are missing.
	Lost string
}

func (r *Report) lose(cause string) { r.Lost = cmp.Or(r.Lost, cause) }

// message is a keep-alive if it has no data, and then has the number of the next one.
type message struct {
	Sequence uint32
	At       time.Time
	Data     []wire.Structure
}

type publishResponse struct {
	Subscription uint32
	Available    []uint32
	More         bool
	Message      message
}

type published struct {
	publishResponse
	at time.Time // by the server's clock
	// paused is set if we had not been asking, and stalled if the server had not been answering.
	paused, stalled bool
}

// Next waits for the server's next report, whose changes are valid until the next call.
// With an error, it holds what came before that. Only the end of ctx leaves the subscription of use.
func (s *Subscription) Next(ctx context.Context) (Report, error) {
	if s.err != nil {
		return Report{}, s.err
	}
	r := Report{Changes: s.changes[:0]}
	err := s.mend(ctx)
	for n := 0; err == nil && (n == 0 || s.behind && n < maxMessages && len(r.Changes) < maxChanges); n++ {
		err = s.step(ctx, &r)
	}
	if r.More = s.behind; !r.At.IsZero() {
		s.addMended(&r)
	}
	if s.changes = r.Changes; cap(s.changes) > maxChanges/2 && len(s.changes) < cap(s.changes)/16 {
		s.changes = nil // a backlog's room is given back
	}
	if err != nil && ctx.Err() == nil {
		if s.err = fmt.Errorf("waiting for the server: %w", err); s.session.channel.Err() == nil {
			s.Delete() // the fault is the subscription's own, and would come back with it
		}
		return r, s.err
	}
	return r, err
}

// step adds the next message to the report, or finds that it is gone.
func (s *Subscription) step(ctx context.Context, r *Report) (err error) {
	if s.ahead == nil {
		if s.ahead, err = s.publish(ctx); err != nil {
			return err
		}
		s.wanted, s.behind = s.next, true
	}
	p := s.ahead
	if before(s.wanted, p.Message.Sequence) {
		return s.republish(ctx, r)
	}
	s.ahead, s.behind = nil, p.More
	if away := p.at.Sub(s.heard); p.paused && !s.heard.IsZero() && away > s.holds {
		r.lose(fmt.Sprintf("the server was not read for %s, and its queues hold %s", away.Round(time.Millisecond), s.holds))
	}
	s.heard, r.Stalled = p.at, r.Stalled || p.stalled
	return s.take(r, p.Message, p.at)
}

// before compares message numbers, which wrap.
func before(a, b uint32) bool { return int32(a-b) < 0 }

func following(sequence uint32) uint32 { return sequence%math.MaxUint32 + 1 }

// publish asks for the next message. One request at a time leaves what we cannot take yet in the server's queues.
func (s *Subscription) publish(ctx context.Context) (_ *published, err error) {
	if s.call == nil {
		n := min(len(s.stored), maxAcknowledgements)
		body := binary.LittleEndian.AppendUint32(nil, uint32(n))
		for _, sequence := range s.stored[:n] {
			body = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(body, s.id), sequence)
		}
		request := channel.Request{Service: id.PublishRequest_Encoding_DefaultBinary, Body: body, Session: s.session.token}
		if s.call, err = s.session.channel.Send(ctx, request); err != nil {
			return nil, err
		}
		s.stored, s.asked = s.stored[n:], time.Now()
	}
	resp, err := s.call.Wait(ctx, s.keepAlive+s.session.server.Security.timeout())
	if errors.Is(err, channel.ErrUnanswered) { // is it the subscription, or only now the connection?
		if err = s.session.Ping(ctx); err == nil {
			if resp, err = s.call.Wait(ctx, stallAfter); errors.Is(err, channel.ErrUnanswered) {
				err = errors.New("it answers, but has stopped publishing")
			}
		}
	}
	if err != nil {
		return nil, err
	}
	now, late := time.Now(), s.keepAlive+stallAfter
	p := &published{at: firstKnown(resp.At, now), paused: s.asked.Sub(s.answered) > late, stalled: now.Sub(s.asked) > late}
	if p.publishResponse, err = wire.Decode[publishResponse](resp.Body); err != nil {
		return nil, err
	} else if p.Subscription != s.id {
		return nil, errors.New("it answers for another subscription")
	}
	if s.answered.IsZero() { // those up to the bookmark have not been acknowledged either
		s.reported = newest(slices.DeleteFunc(slices.Clone(p.Available), func(sequence uint32) bool { return !before(sequence, s.next) }))
	}
	s.call, s.answered = nil, now
	return p, nil
}

// republish asks for a message that went to an earlier connection, or moves on to one that the server still has.
func (s *Subscription) republish(ctx context.Context, r *Report) error {
	if available := s.ahead.Available; len(available) == 0 || slices.Contains(available, s.wanted) {
		m, err := ask[message](ctx, s.session, &ua.RepublishRequest{SubscriptionID: s.id, RetransmitSequenceNumber: s.wanted})
		if _, said := s.session.refusal(err); err != nil && !said {
			return err
		} else if err == nil && m.Sequence == s.wanted && len(m.Data) > 0 {
			s.wanted = following(s.wanted)
			return s.take(r, m, s.ahead.at)
		}
	}
	gone := s.wanted
	s.wanted = s.ahead.Message.Sequence
	for _, sequence := range s.ahead.Available {
		if before(gone, sequence) && before(sequence, s.wanted) {
			s.wanted = sequence
		}
	}
	return nil
}

// take adds a message to the report, and moves the position past it.
func (s *Subscription) take(r *Report, m message, answered time.Time) error {
	if before(s.next, m.Sequence) {
		s.lose(r, fmt.Sprintf("the server no longer has its messages %d to %d", s.next, m.Sequence-1))
		s.next = m.Sequence
	} else if m.Sequence != s.next && len(m.Data) > 0 {
		return fmt.Errorf("it sends its message %d where %d is due", m.Sequence, s.next)
	}
	if r.At = firstKnown(m.At, answered); len(m.Data) > 0 {
		s.next, s.reported = following(m.Sequence), newest(append(s.reported, m.Sequence))
	}
	for _, data := range m.Data {
		switch data.Kind {
		case id.DataChangeNotification_Encoding_DefaultBinary:
			if err := s.addChanges(r, data.Body); err != nil {
				s.lose(r, err.Error())
			}
		case id.StatusChangeNotification_Encoding_DefaultBinary:
			if status := ua.StatusCode(wire.NewReader(data.Body).Uint32()); isBad(status) {
				return fmt.Errorf("it has ended the subscription: %w", status)
			}
		}
	}
	return nil
}

// lose notes that a message is missing, which may have held any item's latest value.
func (s *Subscription) lose(r *Report, cause string) {
	r.lose(cause)
	for i := range s.items {
		if s.items[i].state != missing {
			s.items[i].state = stale
		}
	}
}
