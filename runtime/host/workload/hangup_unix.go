//go:build unix

package workload

import (
	"errors"
	"net"
	"syscall"
)

// hungUp reports whether the peer has closed the connection. It reads nothing from it.
func hungUp(c net.Conn) (closed bool) {
	socket, ok := c.(syscall.Conn)
	if !ok {
		return false
	}
	if raw, err := socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // Go's sockets do not block
			n, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
			closed = n == 0 && err == nil || errors.Is(err, syscall.ECONNRESET)
		})
	}
	return closed
}
