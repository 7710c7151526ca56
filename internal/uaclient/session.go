package uaclient

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/uaclient/channel"
	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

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
