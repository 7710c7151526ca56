package remote

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"time"
)

const (
	// dialTimeout bounds the lookup, the connection and the TLS handshake together.
	dialTimeout = 3 * time.Second
	// maxHeaders bounds a response's headers.
	maxHeaders = 16 << 10
	// glance is how long a read may wait for what should already be there.
	glance = time.Millisecond
)

// conn is a connection that carries one exchange at a time.
type conn struct {
	socket *net.TCPConn
	stream net.Conn // the socket, or TLS over it
	reader *bufio.Reader
	probe  probe
	key    string

	readBy    time.Time // the next read's deadline
	armed     time.Time // the socket's read deadline
	readErr   error     // how the last read ended, which fasthttp does not always pass on
	idleSince int       // in the pool's ticks
}

// dial connects to a function. If it cannot, everywhere says whether the same would befall any function.
func (c *Client) dial(ctx context.Context, e *endpoint, function string, deadline time.Time) (_ *conn, everywhere bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, min(dialTimeout, time.Until(deadline)))
	defer cancel()
	socket, err := new(net.Dialer).DialContext(ctx, "tcp", e.address.fill(function))
	if err != nil {
		return nil, e.shared, fmt.Errorf("cannot connect: %w", plain(err))
	}
	n := &conn{socket: socket.(*net.TCPConn), stream: socket, key: string(e.appendKey(nil, function))}
	if e.secure {
		config := c.tls.Clone()
		config.ServerName = e.serverName.fill(function)
		secured := tls.Client(socket, config)
		if err := secured.HandshakeContext(ctx); err != nil {
			n.close()
			return nil, e.shared && !e.serverName.varies(), fmt.Errorf("the TLS handshake failed: %w", plain(err))
		}
		n.stream = secured
	}
	n.reader = bufio.NewReaderSize(n, maxHeaders)
	return n, false, nil
}

// plain gives every timeout one identity, and leaves out addresses: errors reach
// callers, and the host of an open function URL is all that guards it.
func plain(err error) error {
	if late, ok := errors.AsType[net.Error](err); ok && late.Timeout() {
		return os.ErrDeadlineExceeded
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return errors.New("no such host")
		}
		return errors.New("the host's name cannot be looked up")
	}
	if _, ok := errors.AsType[x509.HostnameError](err); ok {
		return errors.New("the server's certificate is for another name; see tls.serverName")
	}
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Err
	}
	return err
}

// begin gives the connection an exchange's deadline.
func (c *conn) begin(deadline time.Time) {
	c.readBy, c.armed = deadline, deadline
	_ = c.socket.SetDeadline(deadline) // it fails only on a closed socket, as the write then does
}

// Read moves the socket's deadline only when it must, which an answer that came whole never needs.
func (c *conn) Read(p []byte) (n int, err error) {
	if !c.readBy.Equal(c.armed) {
		c.armed = c.readBy
		_ = c.socket.SetReadDeadline(c.readBy)
	}
	n, c.readErr = c.stream.Read(p)
	return n, c.readErr
}

// await reports whether a byte, or the connection's end, came in time. It consumes nothing.
func (c *conn) await(until time.Time) bool {
	c.readBy = until
	_, err := c.reader.Peek(1)
	return !errors.Is(err, os.ErrDeadlineExceeded)
}

// broken reports whether a read has met the connection's end.
func (c *conn) broken() bool {
	return c.readErr != nil && !errors.Is(c.readErr, os.ErrDeadlineExceeded)
}

// close does not say goodbye in TLS, which could block.
func (c *conn) close() { _ = c.socket.Close() }
