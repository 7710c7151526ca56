// Package channel is the client's end of an OPC UA secure channel, on gopcua's ciphers.
//
// gopcua's own takes the server's certificate and the policy from the server's
// reply, so a pin binds nothing. It accepts replayed messages, and expires
// tokens by the server's clock. This one verifies every reply with the key and
// policy that it was given, and knows only the local monotonic clock.
package channel

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"
	"github.com/gopcua/opcua/uacp"
	"github.com/gopcua/opcua/uapolicy"

	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

const (
	minChunk, maxChunk = 8192, 65535
	// maxMessage bounds all the responses that are under way together.
	maxMessage = 32 << 20
)

var errClosed = errors.New("the connection has been closed")

// Config says whom to reach, and how.
type Config struct {
	Endpoint string
	Mode     ua.MessageSecurityMode
	Policy   string // its URI
	// Unless the mode is none: our certificate and key, and the server's.
	Certificate, ServerCertificate []byte
	Key                            *rsa.PrivateKey
	ServerKey                      *rsa.PublicKey
	// Silence ends the channel, so its user must ask something more often.
	Silence time.Duration
	// Lifetime is asked for each set of keys. They are renewed after three quarters of what is granted.
	Lifetime time.Duration
}

// Channel carries requests to one server. It is safe for concurrent use.
type Channel struct {
	config     Config
	conn       net.Conn
	in         *bufio.Reader
	limits     uacp.Acknowledge // the server's
	asymmetric *uapolicy.EncryptionAlgorithm
	received   atomic.Int64
	running    sync.WaitGroup
	life       context.Context
	end        context.CancelCauseFunc

	sending  sync.Mutex
	sequence uint32

	mu          sync.Mutex
	calls       map[uint32]*Call
	lastRequest uint32
	// The server may use the previous token until it has seen the current one.
	current, previous token
}

// token is a set of keys.
type token struct {
	channel, id uint32
	keys        *uapolicy.EncryptionAlgorithm
	lifetime    time.Duration
}

// Open connects to the endpoint, and to nothing that the server names.
func Open(ctx context.Context, config Config) (*Channel, error) {
	endpoint, err := url.Parse(config.Endpoint)
	if err != nil {
		return nil, errors.New("the endpoint is not a URL")
	}
	c := &Channel{config: config, calls: map[uint32]*Call{}}
	if c.asymmetric, err = uapolicy.Asymmetric(config.Policy, config.Key, config.ServerKey); err != nil {
		return nil, fmt.Errorf("a certificate does not suit the security policy: %w", err)
	}
	dialer := net.Dialer{Timeout: config.Silence}
	if c.conn, err = dialer.DialContext(ctx, "tcp", net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), "4840"))); err != nil {
		return nil, err
	}
	c.in = bufio.NewReaderSize(watched{c}, maxChunk)
	c.life, c.end = context.WithCancelCause(context.Background())
	defer context.AfterFunc(ctx, func() { c.Fail(context.Cause(ctx)) })()
	if err = c.greet(); err == nil {
		c.running.Go(func() { c.Fail(c.receive()) })
		err = c.askToken(ua.SecurityTokenRequestTypeIssue)
	}
	if err != nil {
		c.Fail(err)
		c.running.Wait()
		return nil, c.Err()
	}
	c.running.Go(c.renew)
	return c, nil
}

func (c *Channel) greet() error {
	hello, err := ua.Encode(&uacp.Hello{ReceiveBufSize: maxChunk, SendBufSize: maxChunk, MaxMessageSize: maxMessage, EndpointURL: c.config.Endpoint})
	if err != nil {
		return err
	}
	if err := c.write(sized(append([]byte("HELF\x00\x00\x00\x00"), hello...), 0)); err != nil {
		return err
	}
	answer, err := c.readChunk()
	if err != nil {
		return err
	}
	c.limits, err = wire.Decode[uacp.Acknowledge](answer[8:])
	if err != nil || string(answer[:4]) != "ACKF" || c.limits.ReceiveBufSize < minChunk {
		return errNotOPCUA
	}
	return nil
}

func (c *Channel) askToken(kind ua.SecurityTokenRequestType) error {
	nonce, err := c.asymmetric.MakeNonce()
	if err != nil {
		return err
	}
	request, err := NewRequest(&ua.OpenSecureChannelRequest{
		RequestType: kind, SecurityMode: c.config.Mode, ClientNonce: nonce, RequestedLifetime: uint32(c.config.Lifetime.Milliseconds()),
	})
	if err != nil {
		return err
	}
	call, err := c.send(c.life, request, nonce)
	if err == nil {
		_, err = call.Wait(c.life, 4*c.config.Silence)
	}
	return err
}

// takeToken runs before the next chunk is read, which may already need it.
func (c *Channel) takeToken(body, nonce []byte) error {
	resp, err := wire.Decode[ua.OpenSecureChannelResponse](body)
	if err != nil {
		return err
	}
	if len(resp.ServerNonce) < len(nonce) {
		return errors.New("the server's nonce is too short to make keys from")
	}
	keys, err := uapolicy.Symmetric(c.config.Policy, nonce, resp.ServerNonce)
	granted := cmp.Or(time.Duration(resp.SecurityToken.RevisedLifetime)*time.Millisecond, c.config.Lifetime)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.previous, c.current = c.current, token{resp.SecurityToken.ChannelID, resp.SecurityToken.TokenID, keys, min(max(granted, time.Second), c.config.Lifetime)}
	return err
}

func (c *Channel) token() token {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current
}

func (c *Channel) renew() {
	for {
		select {
		case <-c.life.Done():
			return
		case <-time.After(c.token().lifetime * 3 / 4):
		}
		if err := c.askToken(ua.SecurityTokenRequestTypeRenew); err != nil {
			c.Fail(fmt.Errorf("renewing the channel's keys: %w", err))
		}
	}
}

// Context ends with the channel.
func (c *Channel) Context() context.Context { return c.life }

// Err says why the channel has ended, or is nil.
func (c *Channel) Err() error { return context.Cause(c.life) }

// Received counts the bytes that the server has sent.
func (c *Channel) Received() int64 { return c.received.Load() }

// Fail ends the channel for a cause, unless it has ended.
func (c *Channel) Fail(cause error) {
	c.end(cause)
	_ = c.conn.Close()
}

// ResetAtEnd has the system discard what it has not delivered when the channel or the process ends.
// Otherwise it goes on trying for minutes, and succeeds when a broken network is back.
func (c *Channel) ResetAtEnd() {
	if conn, ok := c.conn.(*net.TCPConn); ok {
		_ = conn.SetLinger(0) // fails only if it has ended
	}
}

// Close tells the server, if it still listens, and ends the channel.
func (c *Channel) Close() {
	defer time.AfterFunc(time.Second, func() { c.Fail(errClosed) }).Stop()
	_, _ = c.Send(c.life, Request{Service: id.CloseSecureChannelRequest_Encoding_DefaultBinary}) // it has no answer
	c.Fail(errClosed)
	c.running.Wait()
}
