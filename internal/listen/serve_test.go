package listen

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/runtime/host/workload"
)

var roomy = limits{connections: 100, bodyMemory: 1 << 20, header: time.Minute, read: time.Minute, write: time.Minute}

// sender serves a handler, and returns a function that sends text on a new connection.
func sender(t *testing.T, l limits, handler http.HandlerFunc) func(text string) net.Conn {
	listener, err := Loopback()
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	var served sync.WaitGroup
	served.Go(func() { _ = l.serve(ctx, listener, handler) })
	t.Cleanup(func() { stop(); served.Wait() })
	return func(text string) net.Conn {
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		fmt.Fprint(conn, text)
		return conn
	}
}

func wantStatus(t *testing.T, conn net.Conn, status string) {
	t.Helper()
	line := make([]byte, len("HTTP/1.1 200"))
	if _, err := io.ReadFull(conn, line); !strings.HasSuffix(string(line), status) {
		t.Errorf("got %q, %v; want %s", line, err, status)
	}
}

const get = "GET / HTTP/1.1\r\nHost: x\r\n\r\n"

func TestConnectionsAndHeadersAreBounded(t *testing.T) {
	l := roomy
	l.connections = 2
	send := sender(t, l, http.NotFound)
	wantStatus(t, send(get), "404")
	wantStatus(t, send(get), "404")
	wantStatus(t, send(get), "503")
	wantStatus(t, sender(t, roomy, http.NotFound)("GET /"+strings.Repeat("a", 2*maxHeaders)), "431")
}

func TestBodiesShareABudget(t *testing.T) {
	reading := make(chan struct{}, 8)
	send := sender(t, roomy, func(w http.ResponseWriter, r *http.Request) {
		reading <- struct{}{}
		if _, err := io.ReadAll(r.Body); errors.As(err, new(workload.BusyError)) {
			FailBusy(w, err)
		}
	})
	const size = 1<<20 - 100
	post := func(length int) string {
		return fmt.Sprintf("POST / HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n", length)
	}
	first := send(post(size))
	<-reading
	wantStatus(t, send(post(size)), "429")
	wantStatus(t, send("POST / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\nff\r\n"+strings.Repeat(" ", 0xff)+"\r\n0\r\n\r\n"), "429")
	wantStatus(t, send(post(2)+"{}"), "200")
	fmt.Fprint(first, strings.Repeat(" ", size))
	wantStatus(t, first, "200")
	wantStatus(t, send(post(size)+strings.Repeat(" ", size)), "200")
}

func TestSlowCallersAreCutOff(t *testing.T) {
	l, failed := roomy, make(chan error)
	l.header, l.read, l.write = time.Second, time.Second, time.Second
	send := sender(t, l, func(w http.ResponseWriter, r *http.Request) {
		_, err := io.ReadAll(r.Body)
		for part := make([]byte, 1<<20); err == nil; {
			_, err = w.Write(part)
		}
		failed <- err
	})
	headers := send("GET / HTTP/1.1\r\n")
	send("POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 2\r\n\r\n{")
	send(get) // and never reads
	for range 2 {
		select {
		case <-failed:
		case <-time.After(time.Minute):
			t.Fatal("a handler still waits for its caller")
		}
	}
	if _, err := io.ReadAll(headers); err != nil {
		t.Errorf("with half of the headers: %v", err)
	}
}
