package channel

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"syscall"
	"time"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

// Chunks are numbered. A number may be followed by one below 1024 only if it is past wrapAfter.
const wrapAfter = math.MaxUint32 - 1024

// ErrHungUp is the error for a connection that the server has ended without a reason.
var ErrHungUp = errors.New("the server has closed the connection")

var errNotOPCUA = errors.New("what answers there does not speak OPC UA; check the endpoint's port")

// watched reads from the connection, and gives up on silence.
type watched struct{ *Channel }

func (w watched) Read(p []byte) (int, error) {
	_ = w.conn.SetReadDeadline(time.Now().Add(w.config.Silence)) // a failure shows in the read
	n, err := w.conn.Read(p)
	w.received.Add(int64(n))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		err = fmt.Errorf("the server has been silent for %s", w.config.Silence)
	case errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET):
		err = ErrHungUp
	}
	return n, err
}

// readChunk returns one that is valid until the next is read.
func (c *Channel) readChunk() ([]byte, error) {
	header, err := c.in.Peek(8)
	if err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(header[4:])
	if size < 12 || size > maxChunk {
		return nil, errNotOPCUA
	}
	chunk, err := c.in.Peek(int(size))
	if err != nil {
		return nil, err
	}
	_, _ = c.in.Discard(len(chunk)) // it is buffered
	if string(chunk[:3]) == "ERR" {
		return nil, fmt.Errorf("the server has ended the connection: %w", reason(chunk[8:]))
	}
	return chunk[:size:size], nil
}

// reason reads why the server ends a connection or a message.
func reason(body []byte) error {
	r := wire.NewReader(body)
	status := ua.StatusCode(r.Uint32())
	if text := r.Bytes(); len(text) > 0 {
		return fmt.Errorf("%w, %.200q", status, text)
	}
	return status
}

// unseal checks a chunk by the configured policy and key, whatever its header names.
func (c *Channel) unseal(chunk []byte) ([]byte, error) {
	r := wire.NewReader(chunk[12:])
	switch string(chunk[:3]) {
	case "OPN":
		policy, _, _ := r.Bytes(), r.Bytes(), r.Bytes() // and the certificates
		if r.Err() != nil || c.secured() && string(policy) != c.config.Policy {
			return nil, errForged
		}
		return c.asymmetricCipher().open(chunk, len(chunk)-len(r.Rest()))
	case "MSG":
		if t, known := c.tokenFor(r.Uint32()); r.Err() == nil && (known || !c.secured()) {
			return c.symmetricCipher(t).open(chunk, 16)
		}
		return nil, errForged
	case "CLO":
		return nil, ErrHungUp
	}
	return nil, wire.ErrMalformed
}

func (c *Channel) tokenFor(id uint32) (t token, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if t = c.previous; id == c.current.id {
		t = c.current
	}
	return t, t.id == id && t.keys != nil
}

// receive hands responses to their calls until the channel fails.
func (c *Channel) receive() error {
	partial, held := map[uint32][]byte{}, 0
	for last, first := uint32(0), true; ; first = false {
		chunk, err := c.readChunk()
		if err != nil {
			return err
		}
		body, err := c.unseal(chunk)
		if err != nil {
			return err
		} else if len(body) < 8 {
			return wire.ErrMalformed
		}
		number, request := binary.LittleEndian.Uint32(body), binary.LittleEndian.Uint32(body[4:])
		if inOrder := first || number == last+1 || last > wrapAfter && number < 1024; !inOrder && c.secured() {
			return fmt.Errorf("the server's chunk %d follows %d: one was replayed or removed on its way", number, last)
		}
		last = number
		if held += len(body) - 8; held > maxMessage || len(partial) > 64 {
			return fmt.Errorf("the server sends a message of more than %d MiB", maxMessage>>20)
		}
		message := partial[request]
		message = append(message, body[8:]...)
		if chunk[3] == 'C' {
			partial[request] = message
			continue
		}
		delete(partial, request)
		held -= len(message)
		call := c.takeCall(request)
		switch {
		case call == nil:
			continue
		case chunk[3] == 'A':
			call.err = reason(body[8:])
		default:
			call.result, call.err = call.read(message, string(chunk[:3]) == "OPN")
		}
		close(call.done)
	}
}

func (call *Call) read(message []byte, asymmetric bool) (Response, error) {
	r := wire.NewReader(message)
	kind := r.Kind()
	header, err := wire.Read[wire.Header](r)
	opens := call.service == id.OpenSecureChannelRequest_Encoding_DefaultBinary
	switch {
	case err != nil:
	case header.Status&ua.StatusBad != 0:
		err = header.Status
	case kind != uint32(call.service)+3 || asymmetric != opens: // the standard numbers each response so
		err = wire.ErrMalformed
	case opens:
		err = call.channel.takeToken(r.Rest(), call.nonce)
	}
	return Response{header.At, r.Rest()}, err
}
