package uaclient

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/uaclient/channel"
	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

// ErrRefused is in the error of a write or call that certainly had no effect: it was
// never sent, or the server said no. After any other error, it may have run.
var ErrRefused = errors.New("refused")

// definite are the statuses that say no. Others, such as a time-out between the
// server and its device, leave open what happened.
var definite = []error{
	ua.StatusBadNodeIDUnknown, ua.StatusBadNodeIDInvalid, ua.StatusBadAttributeIDInvalid, ua.StatusBadNotWritable, ua.StatusBadWriteNotSupported,
	ua.StatusBadTypeMismatch, ua.StatusBadOutOfRange, ua.StatusBadIndexRangeInvalid, ua.StatusBadIndexRangeNoData, ua.StatusBadUserAccessDenied,
	ua.StatusBadSecurityModeInsufficient, ua.StatusBadMethodInvalid, ua.StatusBadNotExecutable, ua.StatusBadArgumentsMissing,
	ua.StatusBadTooManyArguments, ua.StatusBadInvalidArgument, ua.StatusBadInvalidState, ua.StatusBadStateNotActive, ua.StatusBadRequestNotAllowed,
	ua.StatusBadNotSupported, ua.StatusBadNotImplemented, ua.StatusBadServiceUnsupported, ua.StatusBadSessionIDInvalid,
	ua.StatusBadSessionNotActivated, ua.StatusBadSecureChannelIDInvalid, ua.StatusBadTooManyOperations, ua.StatusBadRequestTooLarge,
}

func refused(err error) error { return fmt.Errorf("%w: %w", ErrRefused, err) }

// outcome turns the server's status into an error, or nil.
func outcome(status ua.StatusCode) error {
	switch {
	case status&(ua.StatusBad|ua.StatusUncertain) == 0:
		return nil
	case isAny(status, definite):
		return refused(status)
	}
	return status
}

// once sends a request of one operation, and returns its result. If that has not come by
// ctx's deadline, the connection is reset then, so that the request is not delivered late.
func once[Result, Operation any](ctx context.Context, s *Session, service uint16, operation Operation) (none Result, err error) {
	body, err := ua.Encode([]Operation{operation})
	if err != nil {
		return none, refused(err)
	}
	s.channel.ResetAtEnd()
	call, limit, err := s.send(ctx, channel.Request{Service: service, Body: body})
	if err != nil {
		return none, refused(err)
	}
	resp, err := answer[struct{ Results []Result }](ctx, call, limit)
	if status, said := s.refusal(err); said {
		return none, cmp.Or(outcome(status), err)
	} else if err != nil || len(resp.Results) != 1 {
		if deadline, ok := ctx.Deadline(); ok {
			timer := time.AfterFunc(time.Until(deadline), func() { s.channel.Fail(channel.ErrUnanswered) })
			context.AfterFunc(s.channel.Context(), func() { timer.Stop() })
		}
		return none, cmp.Or(err, wire.ErrMalformed)
	}
	return resp.Results[0], nil
}

// Prepare looks a variable up, so that [Session.Write] takes one round trip.
func (s *Session) Prepare(ctx context.Context, node string) error {
	_, err := s.variable(ctx, node)
	return err
}

// Write sets a variable, once, to a value that its data type holds exactly.
func (s *Session) Write(ctx context.Context, node string, value json.RawMessage) error {
	v, err := s.variable(ctx, node)
	if err != nil {
		return err
	}
	encoded, err := v.encode(value)
	if err != nil {
		return refused(fmt.Errorf("node %s: %w", node, err))
	}
	type writeValue struct {
		Node       *ua.NodeID
		Attribute  ua.AttributeID
		IndexRange string
		Mask       uint8 // only a value: PLCs refuse a write that has a status or a time
		Value      wire.Encoded
	}
	status, err := once[ua.StatusCode](ctx, s, id.WriteRequest_Encoding_DefaultBinary, writeValue{v.id, ua.AttributeIDValue, "", ua.DataValueValue, encoded})
	if err = cmp.Or(err, outcome(status)); err != nil {
		s.forget()
		return fmt.Errorf("writing %s: %w", node, err)
	}
	return nil
}

// PrepareCall looks a method up, so that [Session.Call] takes one round trip.
func (s *Session) PrepareCall(ctx context.Context, object, method string) error {
	_, err := s.method(ctx, object, method)
	return err
}

// Call runs an object's method, once, and returns its outputs. A structure among them is null.
func (s *Session) Call(ctx context.Context, object, method string, args []json.RawMessage) ([]json.RawMessage, error) {
	m, err := s.method(ctx, object, method)
	if err != nil {
		return nil, err
	} else if len(args) != len(m.inputs) {
		return nil, refused(fmt.Errorf("method %s takes %d arguments, not %d", method, len(m.inputs), len(args)))
	}
	inputs := make([]wire.Encoded, len(args))
	for i, input := range m.inputs {
		if inputs[i], err = input.encode(args[i]); err != nil {
			return nil, refused(fmt.Errorf("argument %d of %s: %w", i+1, method, err))
		}
	}
	type request struct {
		Object, Method *ua.NodeID
		Inputs         []wire.Encoded
	}
	result, err := once[struct {
		Status      ua.StatusCode
		Inputs      []ua.StatusCode
		Diagnostics []*ua.DiagnosticInfo
		Outputs     []wire.Variant
	}](ctx, s, id.CallRequest_Encoding_DefaultBinary, request{m.object, m.id, inputs})
	if err = cmp.Or(err, outcome(result.Status)); err != nil {
		s.forget()
		return nil, fmt.Errorf("calling %s: %w", method, err)
	}
	return each(result.Outputs, func(v wire.Variant) json.RawMessage { return v.JSON() }), nil
}
