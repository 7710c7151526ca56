package uaclient_test

import (
	"context"
	"errors"
	"io"
	"net"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/internal/uaserver"
)

// darkened drops what is written once the network is down.
type darkened struct {
	io.Writer
	down *atomic.Bool
}

func (d darkened) Write(b []byte) (int, error) {
	if d.down.Load() {
		return len(b), nil
	}
	return d.Writer.Write(b)
}

// A connection that is only closed goes on sending what it holds, and delivers it when the network is back.
func TestAnUnansweredCommandsConnectionIsResetAtItsDeadline(t *testing.T) {
	t.Parallel()
	server, relay := uaserver.New(nil), testkit.Listen(t)
	server.OnWrite("Speed", func(float64) error { return nil })
	machine, err := net.Dial("tcp", serve(t, server))
	check(t, err)
	t.Cleanup(func() { _ = machine.Close() })
	var down atomic.Bool
	ended := make(chan error, 1)
	go func() {
		client, err := relay.Accept()
		if err == nil {
			go func() { _, _ = io.Copy(client, machine) }()
			_, err = io.Copy(darkened{machine, &down}, client)
			_ = client.Close()
		}
		ended <- err
	}()
	session, err := uaclient.Dial(t.Context(), uaclient.Server{Endpoint: "opc.tcp://" + relay.Addr().String(), Security: uaclient.Security{Timeout: time.Minute}})
	check(t, err)
	defer session.Close()
	check(t, session.Prepare(t.Context(), uaserver.NodeID("Speed")))

	down.Store(true)
	for life, err := 50*time.Millisecond, uaclient.ErrRefused; errors.Is(err, uaclient.ErrRefused) && life < patient; life *= 2 { // until one is sent in time
		ctx, cancel := context.WithTimeout(t.Context(), life)
		err = session.Write(ctx, uaserver.NodeID("Speed"), []byte("1"))
		cancel()
	}
	select {
	case err := <-ended:
		if !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("the connection ended with %v", err)
		}
	case <-time.After(patient):
		t.Error("the connection is still open")
	}
}
