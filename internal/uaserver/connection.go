package uaserver

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"
	"github.com/gopcua/opcua/uacp"
	"github.com/gopcua/opcua/uasc"
)

const applicationURI = "urn:pipit:simulator"

// connection is a secure channel and its session: neither outlives the other here.
type connection struct {
	server     *Server
	channel    *uasc.SecureChannel
	endpoint   string
	publishes  chan publishRequest
	publishers sync.WaitGroup
}

func (s *Server) serveConnection(ctx context.Context, tcp *net.TCPConn) {
	c := &connection{server: s, endpoint: "opc.tcp://" + tcp.LocalAddr().String(), publishes: make(chan publishRequest, 16)}
	defer c.publishers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = tcp.Close() })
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
		if resp := c.handle(ctx, message.RequestID, req); resp != nil && c.channel.SendResponseWithContext(ctx, message.RequestID, resp) != nil {
			return
		}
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
	ok := responseHeader(request, ua.StatusOK)
	switch req := request.(type) {
	case *ua.GetEndpointsRequest:
		return &ua.GetEndpointsResponse{ResponseHeader: ok, Endpoints: c.endpoints()}
	case *ua.CreateSessionRequest:
		return &ua.CreateSessionResponse{
			ResponseHeader: ok, SessionID: ua.NewNumericNodeID(1, 1), AuthenticationToken: ua.NewNumericNodeID(1, 2),
			RevisedSessionTimeout: req.RequestedSessionTimeout, ServerNonce: nonce(),
			ServerEndpoints: c.endpoints(), ServerSignature: &ua.SignatureData{},
		}
	case *ua.ActivateSessionRequest:
		return &ua.ActivateSessionResponse{ResponseHeader: ok, ServerNonce: nonce()}
	case *ua.CloseSessionRequest:
		return &ua.CloseSessionResponse{ResponseHeader: ok}
	case *ua.ReadRequest:
		resp := &ua.ReadResponse{ResponseHeader: ok}
		for _, node := range req.NodesToRead {
			resp.Results = append(resp.Results, c.server.read(node))
		}
		return resp
	case *ua.CreateSubscriptionRequest:
		return c.subscribe(ctx, req)
	case *ua.CreateMonitoredItemsRequest:
		return c.monitor(req)
	case *ua.DeleteSubscriptionsRequest:
		return c.unsubscribe(req)
	case *ua.PublishRequest:
		return c.requestPublish(publishRequest{requestID, req})
	}
	return fault(request, ua.StatusBadServiceUnsupported)
}

func nonce() []byte {
	b := make([]byte, 32)
	_, _ = rand.Read(b) // it never fails
	return b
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

func (s *Server) read(node *ua.ReadValueID) *ua.DataValue {
	s.mu.Lock()
	defer s.mu.Unlock()
	value := &ua.DataValue{}
	standard := func(n uint32) bool { return node.NodeID.Namespace() == 0 && node.NodeID.IntID() == n }
	switch i := s.variable(node.NodeID); {
	case node.AttributeID != ua.AttributeIDValue:
		value.Status = ua.StatusBadAttributeIDInvalid
	case i >= 0 && s.values[i] != nil:
		return s.values[i]
	case i >= 0:
		value.Status = ua.StatusBadWaitingForInitialData
	case standard(id.Server_NamespaceArray):
		value.Value = ua.MustVariant([]string{"http://opcfoundation.org/UA/", applicationURI, "urn:pipit:machine"})
	case standard(id.Server_ServerStatus_CurrentTime):
		value.Value = ua.MustVariant(time.Now())
	case standard(id.Server_ServerStatus_State):
		value.Value = ua.MustVariant(int32(ua.ServerStateRunning))
	default:
		value.Status = ua.StatusBadNodeIDUnknown
	}
	value.UpdateMask()
	return value
}
