package uaclient

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/uaclient/channel"
	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

// requestLimit is how long a server that lives may take over a request without a deadline.
const requestLimit = 30 * time.Second

// Session is a login on one connection. It is safe for concurrent use. After an
// error that [Session.Ping] shares, it is of no further use.
type Session struct {
	server   Server
	channel  *channel.Channel
	endpoint *ua.EndpointDescription
	own      identity
	peer     certificate
	token    *ua.NodeID
	nonce    []byte
	// started is when the server did, or zero. Its ids mean nothing after a restart.
	started time.Time
	pinging sync.WaitGroup

	mu         sync.Mutex
	namespaces []string
	variables  map[string]variable
	methods    map[[2]string]method
}

// Dial connects and logs in.
func Dial(ctx context.Context, server Server) (*Session, error) {
	s, err := connect(ctx, server)
	if err != nil {
		return nil, err
	}
	// Nobody takes this session up again, so a PLC need not keep it long.
	if err := s.begin(ctx, max(10*time.Second, server.Security.timeout())); err != nil {
		return nil, err
	}
	return s, nil
}

// begin creates a session, or closes the connection.
func (s *Session) begin(ctx context.Context, timeout time.Duration) error {
	err := s.create(ctx, timeout)
	if err == nil {
		err = s.settle(ctx)
	}
	if err != nil {
		s.Close()
	}
	return err
}

// settle follows a login.
func (s *Session) settle(ctx context.Context) error {
	s.pinging.Go(s.keepAlive)
	return s.survey(ctx)
}

// survey reads the server's namespaces and, the first time, when it started.
func (s *Session) survey(ctx context.Context) error {
	values, err := s.read(ctx, []*ua.NodeID{standard(id.Server_NamespaceArray), standard(id.Server_ServerStatus_StartTime)}, ua.AttributeIDValue)
	if err != nil {
		return fmt.Errorf("reading the server's namespaces: %w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.namespaces == nil {
		started, _ := wire.As[time.Time](values[1].Variant, ua.TypeIDDateTime, false)
		s.started = started.Truncate(time.Microsecond)
	}
	s.namespaces, _ = wire.As[[]string](values[0].Variant, ua.TypeIDString, true)
	return nil
}

// keepAlive asks a quiet server something, so that silence means a dead connection.
func (s *Session) keepAlive() {
	life := s.channel.Context()
	for before := s.channel.Received(); backoff.Sleep(life, min(s.server.Security.timeout()/8, time.Second)); before = s.channel.Received() {
		if s.channel.Received() != before {
			continue
		}
		if err := s.Ping(life); err != nil {
			s.channel.Fail(err)
		}
	}
}

// Ping asks the server whether the session lives.
func (s *Session) Ping(ctx context.Context) error {
	_, err := s.read(ctx, []*ua.NodeID{standard(id.Server_ServerStatus_State)}, ua.AttributeIDValue)
	return err
}

// Close logs out, waiting a second at most, and ends the connection.
func (s *Session) Close() {
	if s.token != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		_, _ = ask[ua.CloseSessionResponse](ctx, s, &ua.CloseSessionRequest{DeleteSubscriptions: true}) // else it expires
	}
	s.leave()
}

// leave ends the connection, but not the session.
func (s *Session) leave() {
	s.channel.Close()
	s.pinging.Wait()
}

func standard(number uint32) *ua.NodeID { return ua.NewNumericNodeID(0, number) }

func milliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func fromMilliseconds(ms float64) time.Duration {
	return time.Duration(max(min(ms, 1e12), 0) * float64(time.Millisecond))
}

func (s *Session) resolve(node wire.Node) (*ua.NodeID, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return node.Resolve(s.namespaces)
}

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
