package uaclient

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/uaclient/channel"
	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

// requestLimit is how long a server that lives may take over a request without a deadline.
const requestLimit = 30 * time.Second

// send passes ctx's deadline on to the server.
func (s *Session) send(ctx context.Context, request channel.Request) (*channel.Call, time.Duration, error) {
	request.Session, request.Timeout = s.token, requestLimit
	if deadline, ok := ctx.Deadline(); ok {
		if request.Timeout = time.Until(deadline); request.Timeout <= 0 {
			return nil, 0, context.DeadlineExceeded
		}
	}
	call, err := s.channel.Send(ctx, request)
	return call, max(request.Timeout, requestLimit), err
}

// ask sends a request and reads its response as an R.
func ask[R any](ctx context.Context, s *Session, req ua.Request) (none R, err error) {
	request, err := channel.NewRequest(req)
	if err != nil {
		return none, err
	}
	call, limit, err := s.send(ctx, request)
	if err != nil {
		return none, err
	}
	return answer[R](ctx, call, limit)
}

func answer[R any](ctx context.Context, call *channel.Call, limit time.Duration) (none R, err error) {
	defer call.Forget()
	resp, err := call.Wait(ctx, limit)
	if err != nil {
		return none, err
	}
	return wire.Decode[R](resp.Body)
}

// refusal returns the status with which a server that still listens has answered.
func (s *Session) refusal(err error) (ua.StatusCode, bool) {
	status, isStatus := errors.AsType[ua.StatusCode](err)
	return status, isStatus && s.channel.Err() == nil
}

// batchSize stays below the limits of most PLCs on one request.
const batchSize = 250

var tooMuch = []error{ua.StatusBadTooManyOperations, ua.StatusBadRequestTooLarge, ua.StatusBadResponseTooLarge, ua.StatusBadEncodingLimitsExceeded}

// inBatches returns a result for each operation. It sends fewer at a time if the server asks for that.
func inBatches[Result, Operation any](ctx context.Context, s *Session, operations []Operation, request func([]Operation) ua.Request) ([]Result, error) {
	results := make([]Result, 0, len(operations))
	for size := batchSize; len(results) < len(operations); {
		batch := operations[len(results):min(len(results)+size, len(operations))]
		resp, err := ask[struct{ Results []Result }](ctx, s, request(batch))
		switch {
		case len(batch) > 1 && isAny(err, tooMuch):
			size = len(batch) / 2
		case err != nil:
			return results, err
		case len(resp.Results) != len(batch):
			return results, wire.ErrMalformed
		default:
			results = append(results, resp.Results...)
		}
	}
	return results, nil
}

func attributeOf(node *ua.NodeID, attribute ua.AttributeID) *ua.ReadValueID {
	return &ua.ReadValueID{NodeID: node, AttributeID: attribute, DataEncoding: &ua.QualifiedName{}}
}

// read returns the attributes of the first node, then those of the second, and so on.
func (s *Session) read(ctx context.Context, nodes []*ua.NodeID, attributes ...ua.AttributeID) ([]wire.Value, error) {
	wanted := slices.Concat(each(nodes, func(node *ua.NodeID) []*ua.ReadValueID {
		return each(attributes, func(attribute ua.AttributeID) *ua.ReadValueID { return attributeOf(node, attribute) })
	})...)
	return inBatches[wire.Value](ctx, s, wanted, func(batch []*ua.ReadValueID) ua.Request {
		return &ua.ReadRequest{TimestampsToReturn: ua.TimestampsToReturnBoth, NodesToRead: batch}
	})
}

func isBad(status ua.StatusCode) bool { return status&ua.StatusBad != 0 }
