package testkit

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Link relays TCP connections to a test's server, and can fail as a network does.
type Link struct {
	// Address is where clients connect.
	Address string

	// dark is shared by the connections since the last reroute.
	dark atomic.Pointer[atomic.Bool]
	mu   sync.Mutex
	cut  context.CancelFunc
	open context.Context // ends at the next cut
}

// NewLink relays to a loopback address until the end of the test.
func NewLink(t *testing.T, target string) *Link {
	listener := Listen(t)
	l := &Link{Address: listener.Addr().String(), cut: func() {}}
	l.Cut()
	l.Reroute()
	var accepting, relays sync.WaitGroup
	accepting.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			l.mu.Lock()
			open := l.open
			l.mu.Unlock()
			relays.Go(func() { l.relay(open, client, target) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		l.Cut()
		relays.Wait()
	})
	return l
}

// Cut closes every connection. New ones work.
func (l *Link) Cut() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.cut()
	l.open, l.cut = context.WithCancel(context.Background())
}

// BlackHole drops all that either side sends, and its closing, until [Link.Restore].
func (l *Link) BlackHole() { l.dark.Load().Store(true) }

// Restore ends a black hole. It cuts the connections, whose streams have lost bytes.
func (l *Link) Restore() {
	l.Cut()
	l.Reroute()
}

// Reroute ends a black hole for new connections only. The others never hear of it, as when a firewall has forgotten them.
func (l *Link) Reroute() { l.dark.Store(new(atomic.Bool)) }

func (l *Link) relay(open context.Context, client net.Conn, target string) {
	defer func() { _ = client.Close() }()
	dark := l.dark.Load()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	open, end := context.WithCancel(open)
	defer end()
	carry := func(from, to net.Conn) {
		buffer := make([]byte, 32<<10)
		for n, err := from.Read(buffer); err == nil && open.Err() == nil; n, err = from.Read(buffer) {
			if !dark.Load() && open.Err() == nil {
				_, _ = to.Write(buffer[:n]) // the other direction notices a failure
			}
		}
		if !dark.Load() {
			end()
		}
	}
	var carrying sync.WaitGroup
	carrying.Go(func() { carry(client, server) })
	carrying.Go(func() { carry(server, client) })
	<-open.Done()
	_, _ = client.Close(), server.Close()
	carrying.Wait()
}
