package uaserver

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/gopcua/opcua/ua"
	"github.com/gopcua/opcua/uacp"
	"github.com/gopcua/opcua/uasc"
)

const applicationURI = "urn:pipit:simulator"

// connection is a secure channel.
type connection struct {
	server   *Server
	tcp      *net.TCPConn
	channel  *uasc.SecureChannel
	endpoint string
	// publishers outlive it, and end with the server.
	publishers *sync.WaitGroup
}

func (s *Server) serveConnection(ctx context.Context, tcp *net.TCPConn, publishers *sync.WaitGroup) {
	c := &connection{server: s, tcp: tcp, endpoint: "opc.tcp://" + tcp.LocalAddr().String(), publishers: publishers}
	defer c.leave()
	defer c.close()
	defer context.AfterFunc(ctx, c.close)()
	if c.open(tcp) != nil {
		return
	}
	for {
		message := c.channel.Receive(ctx)
		req := message.Request()
		if _, closing := req.(*ua.CloseSecureChannelRequest); closing || message.Err != nil {
			return
		}
		if req == nil { // the channel has dealt with its own opening
			continue
		}
		if resp := c.handle(ctx, message.RequestID, req); resp != nil {
			c.send(ctx, message.RequestID, resp)
		}
	}
}

func (c *connection) close() { _ = c.tcp.Close() }

// send ends a connection that does not take the response.
func (c *connection) send(ctx context.Context, requestID uint32, resp ua.Response) {
	if c.tcp.SetWriteDeadline(time.Now().Add(10*time.Second)) != nil || c.channel.SendResponseWithContext(ctx, requestID, resp) != nil {
		c.close()
	}
}

// open answers the hello itself. gopcua's listener would also follow a reverse
// hello to any address, and would keep other clients waiting meanwhile.
func (c *connection) open(tcp *net.TCPConn) error {
	conn, err := uacp.NewConn(tcp, uacp.DefaultServerACK)
	if err != nil {
		return err
	}
	_ = tcp.SetDeadline(time.Now().Add(10 * time.Second)) // a failure shows in the next read
	hello, err := conn.Receive()
	if err != nil {
		return err
	}
	if string(hello[:4]) != "HELF" {
		return errors.New("not an OPC UA hello")
	}
	if err := conn.Send("ACKF", uacp.DefaultServerACK); err != nil {
		return err
	}
	config := &uasc.Config{SecurityPolicyURI: ua.SecurityPolicyURINone, SecurityMode: ua.MessageSecurityModeNone, Lifetime: uint32(time.Hour.Milliseconds())}
	// A renewal keeps the token's id. Were that the channel's too, gopcua's client
	// would discard the renewed token along with the first.
	const channelID, sequenceNumber, tokenID = 1, 1, 2
	c.channel, err = uasc.NewServerSecureChannel(c.endpoint, conn, config, make(chan error, 1), channelID, sequenceNumber, tokenID)
	return errors.Join(err, tcp.SetDeadline(time.Time{}))
}

func responseHeader(req ua.Request, status ua.StatusCode) *ua.ResponseHeader {
	return &ua.ResponseHeader{
		Timestamp: time.Now(), RequestHandle: req.Header().RequestHandle, ServiceResult: status,
		ServiceDiagnostics: &ua.DiagnosticInfo{}, AdditionalHeader: ua.NewExtensionObject(nil),
	}
}

func fault(req ua.Request, status ua.StatusCode) ua.Response {
	return &ua.ServiceFault{ResponseHeader: responseHeader(req, status)}
}

// handle returns the response, or nil if that comes later.
func (c *connection) handle(ctx context.Context, requestID uint32, request ua.Request) ua.Response {
	s, ok := c.server, responseHeader(request, ua.StatusOK)
	s.mu.Lock()
	defer s.mu.Unlock()
	defer s.changed.Broadcast()
	session := s.sessions[request.Header().AuthenticationToken.String()]
	switch req := request.(type) {
	case *ua.GetEndpointsRequest:
		return &ua.GetEndpointsResponse{ResponseHeader: ok, Endpoints: c.endpoints()}
	case *ua.CreateSessionRequest:
		return c.createSession(req)
	case *ua.ActivateSessionRequest:
		if session != nil {
			session.attach(c)
			return &ua.ActivateSessionResponse{ResponseHeader: ok, ServerNonce: nonce()}
		}
	}
	if session == nil || session.connection != c {
		return fault(request, ua.StatusBadSessionIDInvalid)
	}
	switch req := request.(type) {
	case *ua.CloseSessionRequest:
		s.closeSession(session, req.DeleteSubscriptions)
		return &ua.CloseSessionResponse{ResponseHeader: ok}
	case *ua.ReadRequest:
		return &ua.ReadResponse{ResponseHeader: ok, Results: each(req.NodesToRead, s.read)}
	case *ua.BrowseRequest:
		return &ua.BrowseResponse{ResponseHeader: ok, Results: s.browse(req)}
	case *ua.BrowseNextRequest:
		return &ua.BrowseNextResponse{ResponseHeader: ok, Results: s.browseNext(req)}
	case *ua.WriteRequest:
		return &ua.WriteResponse{ResponseHeader: ok, Results: each(req.NodesToWrite, s.write)}
	case *ua.CallRequest:
		return &ua.CallResponse{ResponseHeader: ok, Results: each(req.MethodsToCall, s.call)}
	case *ua.CreateSubscriptionRequest:
		return c.subscribe(ctx, session, req)
	case *ua.CreateMonitoredItemsRequest:
		return s.monitor(session, req)
	case *ua.SetPublishingModeRequest:
		if req.PublishingEnabled { // which it always is
			return &ua.SetPublishingModeResponse{ResponseHeader: ok, Results: s.forOwn(session, req.SubscriptionIDs, func(*subscription) {})}
		}
	case *ua.DeleteSubscriptionsRequest:
		return &ua.DeleteSubscriptionsResponse{ResponseHeader: ok, Results: s.forOwn(session, req.SubscriptionIDs, s.end)}
	case *ua.TransferSubscriptionsRequest:
		return s.transfer(session, req)
	case *ua.PublishRequest:
		return s.requestPublish(session, requestID, req)
	case *ua.RepublishRequest:
		return s.republish(session, req)
	}
	return fault(request, ua.StatusBadServiceUnsupported)
}

// each answers the operations of one request.
func each[Operation, Result any](operations []Operation, do func(Operation) Result) []Result {
	results := make([]Result, len(operations))
	for i, operation := range operations {
		results[i] = do(operation)
	}
	return results
}

func (c *connection) endpoints() []*ua.EndpointDescription {
	return []*ua.EndpointDescription{{
		EndpointURL:         c.endpoint,
		Server:              &ua.ApplicationDescription{ApplicationURI: applicationURI, ApplicationName: ua.NewLocalizedText("Pipit simulator")},
		SecurityMode:        ua.MessageSecurityModeNone,
		SecurityPolicyURI:   ua.SecurityPolicyURINone,
		UserIdentityTokens:  []*ua.UserTokenPolicy{{PolicyID: "anonymous", TokenType: ua.UserTokenTypeAnonymous}},
		TransportProfileURI: "http://opcfoundation.org/UA-Profile/Transport/uatcp-uasc-uabinary",
	}}
}
