package channel

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"
)

// ErrUnanswered is the error for a request that a server ignores while it answers others.
var ErrUnanswered = errors.New("the server does not answer a request")

// Request is one to a service.
type Request struct {
	// Service is the id of the request's binary encoding, and Body what follows its header.
	Service uint16
	Body    []byte
	// Session is the session's token, if there is one.
	Session *ua.NodeID
	// Timeout tells the server when to give the request up. Zero is never.
	Timeout time.Duration
}

// NewRequest encodes one of gopcua's, whose header must be nil.
func NewRequest(req ua.Request) (Request, error) {
	body, err := ua.Encode(req)
	return Request{Service: ua.ServiceTypeID(req), Body: body}, err
}

func (r Request) encode(handle uint32) ([]byte, error) {
	b := ua.NewBuffer(make([]byte, 0, 128+len(r.Body)))
	b.WriteStruct(ua.NewFourByteNodeID(0, r.Service))
	if r.Session == nil {
		r.Session = ua.NewTwoByteNodeID(0)
	}
	b.WriteStruct(r.Session)
	b.WriteTime(time.Now())
	b.WriteUint32(handle)
	b.WriteUint32(0)  // no diagnostics
	b.WriteString("") // no audit entry
	b.WriteUint32(uint32(min((r.Timeout + time.Millisecond - 1).Milliseconds(), math.MaxUint32)))
	b.Write([]byte{0, 0, 0}) // no additional header
	b.Write(r.Body)
	return b.Bytes(), b.Error()
}

// Response is a good answer.
type Response struct {
	// At is by the server's clock, and Body what follows the header.
	At   time.Time
	Body []byte
}

// Call is a request that has been sent.
type Call struct {
	channel *Channel
	id      uint32
	service uint16
	nonce   []byte // of a request for a token
	done    chan struct{}
	result  Response
	err     error
}

// Send starts a call, which must then be waited for or forgotten. After an error,
// the server has certainly not received the whole request.
func (c *Channel) Send(ctx context.Context, r Request) (*Call, error) { return c.send(ctx, r, nil) }

func (c *Channel) send(ctx context.Context, r Request, nonce []byte) (*Call, error) {
	c.sending.Lock()
	defer c.sending.Unlock()
	if err := c.Err(); err != nil {
		return nil, err
	} else if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	c.mu.Lock()
	c.lastRequest = c.lastRequest%math.MaxUint32 + 1
	call := &Call{channel: c, id: c.lastRequest, service: r.Service, nonce: nonce, done: make(chan struct{})}
	c.calls[call.id] = call
	c.mu.Unlock()
	message, err := r.encode(call.id)
	if err == nil {
		err = c.writeMessage(call, message)
	}
	if err != nil {
		call.Forget()
		return nil, err
	}
	return call, nil
}

func (c *Channel) writeMessage(call *Call, message []byte) error {
	header, cipher := c.frame(call.service)
	parts := slices.Collect(slices.Chunk(message, cipher.room(int(min(c.limits.ReceiveBufSize, maxChunk))-len(header))))
	if most, size := int64(c.limits.MaxChunkCount), int64(c.limits.MaxMessageSize); most > 0 && int64(len(parts)) > most || size > 0 && int64(len(message)) > size {
		return ua.StatusBadRequestTooLarge
	}
	for i, part := range parts {
		chunk := append(make([]byte, 0, len(header)+len(part)+128), header...)
		if i < len(parts)-1 {
			chunk[3] = 'C'
		}
		if c.sequence++; c.sequence > wrapAfter+1 {
			c.sequence = 1
		}
		chunk = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(chunk, c.sequence), call.id)
		chunk, err := cipher.seal(append(chunk, part...), len(header))
		if err == nil {
			err = c.write(chunk)
		}
		if err != nil {
			c.Fail(err)
			return c.Err()
		}
	}
	return nil
}

// frame returns the header of a request's chunks, without their size, and what protects them.
func (c *Channel) frame(service uint16) ([]byte, cipher) {
	token, b := c.token(), ua.NewBuffer(nil)
	kind := "MSGF"
	switch service {
	case id.OpenSecureChannelRequest_Encoding_DefaultBinary:
		kind = "OPNF"
	case id.CloseSecureChannelRequest_Encoding_DefaultBinary:
		kind = "CLOF"
	}
	b.Write([]byte(kind))
	b.WriteUint32(0)
	b.WriteUint32(token.channel)
	if kind != "OPNF" {
		b.WriteUint32(token.id)
		return b.Bytes(), c.symmetricCipher(token)
	}
	b.WriteString(c.config.Policy)
	b.WriteByteString(c.config.Certificate)
	b.WriteByteString(thumbprint(c.config.ServerCertificate))
	return b.Bytes(), c.asymmetricCipher()
}

func (c *Channel) write(chunk []byte) error {
	if err := c.conn.SetWriteDeadline(time.Now().Add(c.config.Silence)); err != nil {
		return err
	}
	_, err := c.conn.Write(chunk)
	return err
}

// Wait returns the answer; a bad one is a ua.StatusCode. It waits past the limit
// while much is arriving, as on a slow link. If ctx ends, it may be called again.
func (call *Call) Wait(ctx context.Context, limit time.Duration) (Response, error) {
	const much = 2048 // more than the answers to a session's pings
	c, timer := call.channel, time.NewTimer(limit)
	defer timer.Stop()
	for before := c.Received(); ; before = c.Received() {
		var err error
		select {
		case <-call.done:
		case <-c.life.Done():
			err = c.Err()
		case <-ctx.Done():
			err = context.Cause(ctx)
		case <-timer.C:
			if c.Received()-before > much*(1+int64(limit/(4*time.Second))) {
				timer.Reset(limit)
				continue
			}
			err = fmt.Errorf("%w within %s", ErrUnanswered, limit)
		}
		select {
		case <-call.done: // the answer counts, whatever came with it
			return call.result, call.err
		default:
			return Response{}, err
		}
	}
}

// Forget drops the answer, should it still come.
func (call *Call) Forget() { call.channel.takeCall(call.id) }

func (c *Channel) takeCall(request uint32) *Call {
	c.mu.Lock()
	defer c.mu.Unlock()
	call := c.calls[request]
	delete(c.calls, request)
	return call
}
