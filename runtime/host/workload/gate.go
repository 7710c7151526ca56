package workload

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"syscall"
	"time"

	"github.com/pipit-fn/pipit/runtime/host"
)

// MaxConnections is how many a server keeps open by default.
const MaxConnections = 10_000

// Gate returns a listener that answers 503 by itself while open reports the limit or more.
// It also waits out a lack of file descriptors, at which fasthttp would stop serving.
func Gate(listener net.Listener, limit int, open func() int) net.Listener {
	return &gate{Listener: listener, limit: limit, open: open}
}

type gate struct {
	net.Listener
	limit int
	open  func() int
	// warned is when it last logged.
	warned time.Time
}

func (g *gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		switch {
		case errors.Is(err, syscall.EMFILE), errors.Is(err, syscall.ENFILE):
			g.warn("connections wait, as the process has its limit of open files")
			time.Sleep(50 * time.Millisecond)
		case err != nil || g.open() < g.limit:
			return conn, err
		default:
			cause := fmt.Sprintf("the server has its limit of %d connections", g.limit)
			g.warn(cause)
			g.turnAway(conn, `{"error":"`+cause+`"}`)
		}
	}
}

func (g *gate) warn(text string) {
	if time.Since(g.warned) > time.Minute {
		g.warned = time.Now()
		slog.Warn(text, "address", g.Addr().String())
	}
}

func (g *gate) turnAway(conn net.Conn, body string) {
	select {
	case partings <- struct{}{}:
	default:
		_ = conn.Close()
		return
	}
	go func() {
		defer func() { _ = conn.Close(); <-partings }()
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		_, _ = conn.Read(make([]byte, 1)) // some clients drop an answer that comes before their request
		fmt.Fprintf(conn, "HTTP/1.1 503 Service Unavailable\r\nConnection: close\r\nRetry-After: 1\r\n%s: true\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s",
			host.HeaderNotRun, len(body), body)
		_, _ = io.Copy(io.Discard, conn)
	}()
}

// partings bounds the connections that are read from after a refusal. Closing one with
// bytes unread resets it, and the caller may then never see why.
var partings = make(chan struct{}, 256)
