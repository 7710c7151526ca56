package workload

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
)

func echo(rc *fasthttp.RequestCtx) { rc.Response.SetBodyRaw(rc.PostBody()) }

func serving(t *testing.T, s Server) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	var served sync.WaitGroup
	s.Drain = time.Minute
	served.Go(func() { _ = s.Serve(ctx, listener) })
	t.Cleanup(func() { stop(); served.Wait() })
	return listener.Addr().String()
}

// caller writes all of a request before it reads, as the simplest clients do.
type caller struct {
	t *testing.T
	net.Conn
	answers *bufio.Reader
}

func dial(t *testing.T, address string) caller {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return caller{t, conn, bufio.NewReader(conn)}
}

func (c caller) post(body []byte, chunked bool) caller {
	req, _ := http.NewRequest(http.MethodPost, "http://function/", bytes.NewReader(body))
	if chunked {
		req.TransferEncoding = []string{"chunked"}
	}
	if err := req.Write(c); err != nil {
		c.t.Error(err)
	}
	return c
}

func (c caller) gets(want string) http.Header {
	c.t.Helper()
	resp, err := http.ReadResponse(c.answers, nil)
	if err != nil {
		c.t.Fatalf("%v, want %.80q", err, want)
	}
	defer func() { _ = resp.Body.Close() }()
	if body, _ := io.ReadAll(resp.Body); !strings.HasPrefix(fmt.Sprintf("%d %s", resp.StatusCode, body), want) {
		c.t.Errorf("got %d %.200q, want %.80q", resp.StatusCode, body, want)
	}
	return resp.Header
}

func TestBodiesArriveWholeUpToTheLimit(t *testing.T) {
	const limit = 2 << 20
	address := serving(t, Server{Handler: echo, Limits: Limits{MaxBody: limit, BodyMemory: 1}})
	random, c := rand.NewChaCha8([32]byte{}), dial(t, address)
	for _, chunked := range []bool{false, true} { // each must have given the whole budget back
		for _, size := range []int{0, 1, 8<<10 - 1, 8 << 10, 8<<10 + 1, firstChunk, 300_000, limit, 5, limit - 1} {
			body := make([]byte, size)
			_, _ = random.Read(body)
			c.post(body, chunked).gets("200 " + string(body))
		}
	}
	for _, chunked := range []bool{false, true} {
		for _, size := range []int{limit + 1, 10 * limit} {
			dial(t, serving(t, Server{Handler: echo, Limits: Limits{MaxBody: limit}})).post(make([]byte, size), chunked).gets(`413 {"error":"the body is over 2 MiB"}`)
		}
	}
	dial(t, serving(t, Server{Handler: echo, Limits: Limits{MaxBody: 4}})).post([]byte("12345"), false).gets("413")
}

func TestManyLargeBodiesTakeBoundedMemory(t *testing.T) {
	const size, room, callers = 8 << 20, 4, 40
	held, release := make(chan struct{}, callers), make(chan struct{})
	address := serving(t, Server{Limits: Limits{BodyMemory: (room + 1) * size}, Handler: func(rc *fasthttp.RequestCtx) {
		if len(rc.PostBody()) == size {
			held <- struct{}{}
			<-release
		}
	}})
	letGo := sync.OnceFunc(func() { close(release) })
	defer letGo()
	image := make([]byte, size)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	var taken []caller
	for range room {
		taken = append(taken, dial(t, address).post(image, false))
		<-held
	}
	for range callers - room {
		header := dial(t, address).post(image, false).gets(`429 {"error":"the bodies under way leave no room for this one within 40 MiB`)
		if header.Get("Retry-After") == "" || header.Get("X-Pipit-Not-Run") == "" {
			t.Fatalf("the refusal has the headers %v", header)
		}
	}
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 2*room*size {
		t.Errorf("%d MiB were allocated for %d MiB of bodies that were taken", allocated>>20, room*size>>20)
	}
	dial(t, address).post(image, true).gets("429")
	dial(t, address).post(image[:100<<10], false).gets("200") // an event still has room
	letGo()
	for _, c := range taken {
		c.gets("200")
	}
	taken[0].post(image, false).gets("200")
}

func TestABodyThatStallsOrBreaksOffGivesItsRoomBack(t *testing.T) {
	address := serving(t, Server{Handler: echo, Limits: Limits{BodyMemory: 1}, read: time.Second})
	half := "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 40000\r\n\r\n" + strings.Repeat(" ", 20000)
	stalled := dial(t, address)
	fmt.Fprint(stalled, half)
	stalled.gets(`408 {"error":"the request did not arrive in time"}`)
	broken := dial(t, address)
	fmt.Fprint(broken, half)
	_ = broken.Conn.(*net.TCPConn).CloseWrite()
	broken.gets("400")
	dial(t, address).post(make([]byte, 20000), false).gets("200")
}

func TestACallerIsAdmittedBeforeItsBodyIsRead(t *testing.T) {
	c := dial(t, serving(t, Server{Handler: echo, Admit: func(rc *fasthttp.RequestCtx) bool {
		Fail(rc, http.StatusUnauthorized, "who?")
		return false
	}}))
	fmt.Fprint(c, "POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 50000000\r\n\r\n"+strings.Repeat(" ", 20000))
	c.gets("401")
}

func TestConnectionsPastTheLimitAreToldSo(t *testing.T) {
	address := serving(t, Server{Handler: echo, Limits: Limits{Connections: 2}})
	first := dial(t, address)
	first.post(nil, false).gets("200")
	dial(t, address).post(nil, false).gets("200")
	if dial(t, address).post(nil, false).gets(`503 {"error":"the server has its limit of 2 connections"}`).Get("X-Pipit-Not-Run") == "" {
		t.Error("a proxy would not fail over")
	}
	first.post(nil, false).gets("200")
}

// starved fails as a listener does in a process without a free descriptor, and then as a closed one.
type starved struct {
	net.Listener
	failures int
}

func (*starved) Addr() net.Addr { return new(net.TCPAddr) }

func (s *starved) Accept() (net.Conn, error) {
	if s.failures--; s.failures < 0 {
		return nil, net.ErrClosed
	}
	return nil, &net.OpError{Op: "accept", Err: syscall.EMFILE}
}

func TestALackOfDescriptorsIsWaitedOut(t *testing.T) {
	listener := &starved{failures: 2}
	if _, err := Gate(listener, 1, nil).Accept(); listener.failures >= 0 {
		t.Errorf("it gave up with %v", err)
	}
}
