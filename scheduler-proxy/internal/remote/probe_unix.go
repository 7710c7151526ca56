//go:build unix

package remote

import (
	"errors"
	"syscall"
)

// probe keeps what a look at the socket needs, so that it allocates only once.
type probe struct {
	raw   syscall.RawConn
	peek  func(fd uintptr)
	quiet bool
	room  [1]byte
}

// pending reports whether the peer has sent something or hung up. It neither waits nor consumes.
func (c *conn) pending() bool {
	p := &c.probe
	if p.raw == nil {
		raw, err := c.socket.SyscallConn()
		if err != nil {
			return true
		}
		p.raw, p.peek = raw, func(fd uintptr) { // Go's sockets do not block
			_, _, err := syscall.Recvfrom(int(fd), p.room[:], syscall.MSG_PEEK)
			p.quiet = errors.Is(err, syscall.EAGAIN)
		}
	}
	return p.raw.Control(p.peek) != nil || !p.quiet
}
