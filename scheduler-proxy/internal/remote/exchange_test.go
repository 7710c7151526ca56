package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/testkit"
)

// huge is more than the sockets' buffers hold, so writing it blocks until the peer reads.
var huge = make([]byte, 32<<20)

func hugeRequest(t *testing.T) *Request {
	r := request(t, "POST f", "")
	r.Body = huge
	return r
}

func TestFraming(t *testing.T) {
	const head = "HTTP/1.1 200 OK\r\n"
	for name, c := range map[string]struct {
		method, answer, want string
		closes, kept         bool
	}{
		"length":   {"GET", ok, ok, false, true},
		"chunks":   {"GET", head + "Transfer-Encoding: chunked\r\n\r\n1\r\no\r\n1\r\nk\r\n0\r\n\r\n", ok, false, true},
		"trailers": {"GET", head + "Transfer-Encoding: chunked\r\nTrailer: X-Nuclio-A\r\n\r\n2\r\nok\r\n0\r\nX-Nuclio-A: a\r\n\r\n", ok, false, true},
		"interim":  {"GET", "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 103 Early Hints\r\nLink: a\r\n\r\n" + ok, ok, false, true},
		"head":     {"HEAD", head + "Content-Length: 9\r\n\r\n", head + "Content-Length: 9\r\n\r\n", false, true},
		"empty":    {"GET", "HTTP/1.1 204 No Content\r\n\r\n", "HTTP/1.1 204 No Content\r\n\r\n", false, true},
		"to close": {"GET", head + "\r\nok", ok, true, false},
		"close":    {"GET", head + "Connection: close\r\nContent-Length: 2\r\n\r\nok", ok, false, false},
		"1.0":      {"GET", "HTTP/1.0 200 OK\r\nContent-Length: 2\r\n\r\nok", ok, false, false},
		"surplus":  {"GET", ok + "HTTP/1.1 500 Surplus\r\n", ok, false, false},
		"private": {
			"GET", head + "x-nuclio-filestream-path: /a\r\nConnection: keep-alive, hop\r\nHop: a\r\nKeep-Alive: timeout=5\r\nX-Own: a\r\nContent-Length: 2\r\n\r\nok",
			head + "Content-Length: 2\r\nX-Own: a\r\n\r\nok", false, true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			client := open(t, Config{URL: scripted(t, func(p peer) {
				for p.next() {
					if p.say(c.answer); c.closes {
						return
					}
				}
			})})
			for range 2 {
				result, resp := call(client, request(t, c.method+" f", ""))
				wantFlags(t, result, "")
				before, after, _ := strings.Cut(resp.String(), "Date: ")
				if _, after, _ = strings.Cut(after, "\r\n"); before+after != c.want {
					t.Errorf("got %q, want %q", before+after, c.want)
				}
				if kept := idle(client) == 1; kept != c.kept {
					t.Errorf("the connection was kept: %t", kept)
				}
			}
		})
	}
}

func TestABrokenAnswerIsNeverResent(t *testing.T) {
	for answer, cause := range map[string]string{
		"":                    "closed before",
		"HTTP/1.1 200 OK\r\n": "closed before",
		ok[:len(ok)-1]:        "closed before",
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n": "closed before",
		"Authorization: Bearer hush\r\n\r\n":                               "not valid HTTP",
		"HTTP/1.1 101 Switching Protocols\r\n\r\n":                         "status 101",
		"HTTP/1.1 200 OK\r\nContent-Length: 99999999\r\n\r\n":              "over 64 MiB",
		"HTTP/1.1 200 OK\r\nA: " + strings.Repeat("a", maxHeaders):         "over 16 KiB",
	} {
		var calls atomic.Int64
		c := open(t, Config{URL: scripted(t, func(p peer) {
			for p.next() && calls.Add(1) == 1 {
				p.say(ok)
			}
			p.say(answer)
		})})
		body(t, c, request(t, "GET f", ""))
		result, resp := call(c, request(t, "GET f", ""))
		wantFlags(t, result, "err failed")
		testkit.WantError(t, result.Err, cause)
		if calls.Load() != 2 || len(resp.Body()) > 0 || idle(c) > 0 || strings.Contains(result.Err.Error(), "hush") {
			t.Errorf("%v: %d calls, %d idle, body %q", result.Err, calls.Load(), idle(c), resp.Body())
		}
	}
}

func TestAStaleConnectionIsReplacedBeforeWriting(t *testing.T) {
	for name, leave := range map[string]func(peer){
		"closed":   func(peer) {},
		"reset":    func(p peer) { _ = p.Conn.(*net.TCPConn).SetLinger(0) },
		"farewell": func(p peer) { p.say("HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n"); p.next() },
	} {
		t.Run(name, func(t *testing.T) {
			answered := make(chan struct{})
			c := open(t, Config{URL: scripted(t, func(p peer) {
				p.next()
				p.say(ok)
				<-answered
				leave(p)
			})})
			for _, size := range []int{1, 1, 4 * maxInline} {
				body(t, c, request(t, "POST f", strings.Repeat("x", size)))
				answered <- struct{}{}
				awaitStale(t, c)
			}
		})
	}
}

func TestAWriteThatSendsNothingIsTriedOnANewConnection(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	var calls atomic.Int64
	c := open(t, Config{URL: scripted(t, func(p peer) {
		for p.next() {
			calls.Add(1)
			p.say(ok)
		}
		<-release
	})})
	body(t, c, request(t, "POST f", ""))
	stuck := c.pool.pop(c.endpoints.others.appendKey(nil, "f"))
	_ = stuck.socket.CloseWrite()
	c.pool.put(stuck)
	if body(t, c, request(t, "POST f", "")); calls.Load() != 2 {
		t.Errorf("%d calls arrived", calls.Load())
	}
}

func TestWaitLeavesTheExchangeIntact(t *testing.T) {
	proceed := make(chan struct{})
	c := open(t, Config{URL: scripted(t, func(p peer) {
		for p.next() {
			<-proceed
			p.say(ok[:5])
			<-proceed
			p.say(ok[5:])
		}
	})})
	for _, r := range []*Request{request(t, "GET f", ""), request(t, "GET f", ""), hugeRequest(t)} {
		x := c.Start(t.Context(), r, far())
		if x.Wait(time.Time{}) || x.Wait(time.Now()) || x.Wait(time.Now().Add(5*time.Millisecond)) {
			t.Error("Wait saw an answer before there was one")
		}
		proceed <- struct{}{}
		testkit.Await(t, "a Wait that does not wait to see the answer", func() bool { return x.Wait(time.Now().Add(-time.Second)) })
		var finishing sync.WaitGroup
		finishing.Go(func() {
			if result, resp := finish(x); result.Failed || string(resp.Body()) != "ok" {
				t.Errorf("got %+v, %q", result, resp.Body())
			}
		})
		proceed <- struct{}{}
		finishing.Wait()
	}
}

func TestAnEarlyAnswerToALargeBody(t *testing.T) {
	for _, closes := range []bool{true, false} {
		c := open(t, Config{URL: scripted(t, func(p peer) {
			_, _ = http.ReadRequest(p.reader)
			if p.say("HTTP/1.1 429 Too Many Requests\r\nContent-Length: 0\r\n\r\n"); !closes {
				<-t.Context().Done()
			}
		})})
		result, _ := call(c, hugeRequest(t))
		if wantFlags(t, result, "failed notRun busy"); idle(c) > 0 {
			t.Error("a connection with half a request on it was kept")
		}
	}
}

// hanging returns a server that reads one byte, says so, and does no more.
func hanging(t *testing.T) (url string, reached <-chan struct{}) {
	signal := make(chan struct{}, 1)
	return scripted(t, func(p peer) {
		_, _ = p.Read(make([]byte, 1))
		signal <- struct{}{}
		<-t.Context().Done()
	}), signal
}

func TestCancellation(t *testing.T) {
	for name, c := range map[string]struct {
		scheme  string
		request *Request
		want    string
	}{
		"in the handshake": {"https", request(t, "POST f", ""), "err failed notRun"},
		"while writing":    {"http", hugeRequest(t), "err failed"},
		"while waiting":    {"http", request(t, "POST f", ""), "err failed"},
	} {
		t.Run(name, func(t *testing.T) {
			url, reached := hanging(t)
			ctx, cancel := context.WithCancel(t.Context())
			x := open(t, Config{URL: strings.Replace(url, "http", c.scheme, 1)}).Start(ctx, c.request, far())
			if <-reached; x.Wait(time.Now().Add(time.Millisecond)) {
				t.Error("Wait returned true")
			}
			if cancel(); !x.Wait(far()) {
				t.Error("Wait missed the cancellation")
			}
			result, _ := finish(x)
			if wantFlags(t, result, c.want); !errors.Is(result.Err, context.Canceled) {
				t.Error(result.Err)
			}
		})
	}
}

func TestCancellingAfterTheEndSparesTheConnection(t *testing.T) {
	c := open(t, Config{URL: upstream(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.RemoteAddr) })})
	ctx, cancel := context.WithCancel(t.Context())
	_, first := finish(c.Start(ctx, request(t, "GET f", ""), far()))
	cancel()
	result, _ := finish(c.Start(ctx, request(t, "GET f", ""), far()))
	wantFlags(t, result, "err failed notRun")
	if second := body(t, c, request(t, "GET f", "")); second != string(first.Body()) {
		t.Errorf("called from %s, then from %s", first.Body(), second)
	}
}

func TestDeadlines(t *testing.T) {
	for _, c := range []struct{ scheme, said string }{
		{"https", ""}, {"http", ""}, {"http", ok[:20]}, {"http", ok[:len(ok)-1]}, {"http", "HTTP/1.1 200 OK\r\n\r\nok"},
	} {
		url := scripted(t, func(p peer) { p.say(c.said); <-t.Context().Done() })
		client := open(t, Config{URL: strings.Replace(url, "http", c.scheme, 1)})
		x := client.Start(context.Background(), hugeRequest(t), time.Now().Add(30*time.Millisecond))
		waited := x.Wait(far())
		if result, _ := finish(x); !waited || !errors.Is(result.Err, os.ErrDeadlineExceeded) || result.Unreachable {
			t.Errorf("%+v: got %t, %+v", c, waited, result)
		}
	}
	c := open(t, Config{URL: refusing})
	expired, cancel := context.WithDeadline(t.Context(), time.Now())
	defer cancel()
	for _, x := range []*Exchange{c.Start(t.Context(), request(t, "GET f", ""), time.Now()), c.Start(expired, request(t, "GET f", ""), far())} {
		result, _ := finish(x)
		if wantFlags(t, result, "err failed notRun"); !errors.Is(result.Err, os.ErrDeadlineExceeded) {
			t.Error(result.Err)
		}
	}
}

func TestUnreachableIsSaidOnlyOfAnAddressThatAllFunctionsShare(t *testing.T) {
	for _, c := range []struct {
		config         Config
		function, want string
	}{
		{Config{URL: "http://u:hush@127.0.0.1:0/{function}"}, "f", "err failed notRun unreachable"},
		{Config{URL: refusing, Host: "{function}.example"}, "f", "err failed notRun unreachable"},
		{Config{URL: "http://{function}:0"}, "localhost", "err failed notRun"},
		{Config{URLs: map[string]string{"f": refusing}}, "f", "err failed notRun"},
	} {
		result, _ := call(open(t, c.config), request(t, "POST "+c.function, ""))
		if wantFlags(t, result, c.want); strings.Contains(result.Err.Error(), "hush") || strings.Contains(result.Err.Error(), "127.") {
			t.Error(result.Err)
		}
	}
}

func TestConcurrentCallsGetTheirOwnAnswers(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		_, _ = w.Write(sent)
	}
	clients := []*Client{open(t, Config{URL: upstream(t, echo)}), open(t, Config{URL: upstream(t, echo), MaxInFlight: 2})}
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for i := range 40 {
				text := strings.Repeat(fmt.Sprint(caller, i), 1+i%4*3000)
				r := request(t, "POST f", text)
				ctx, cancel := context.WithCancel(t.Context())
				first, hedge := clients[i%2].Start(context.Background(), r, far()), clients[1-i%2].Start(ctx, r, far())
				hedge.Wait(time.Now().Add(time.Duration(i) * 20 * time.Microsecond))
				cancel()
				if result, resp := finish(first); result.Failed || string(resp.Body()) != text {
					t.Errorf("got %+v, %.20s", result, resp.Body())
				}
				if result, resp := finish(hedge); !errors.Is(result.Err, context.Canceled) && string(resp.Body()) != text {
					t.Errorf("the hedge got %+v, %.20s", result, resp.Body())
				}
				clear(r.Body) // which the race detector would see being read
			}
		})
	}
	callers.Wait()
}

func TestWhole(t *testing.T) {
	for response, want := range map[string]bool{
		"HTTP/1.1 200 OK\r\ncontent-LENGTH: 2\r\n\r\nok":                   true,
		"HTTP/1.1 204 No Content\r\n\r\n":                                  true,
		"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok":                   false,
		"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n":                         false,
		"HTTP/1.1 100 Continue\r\nContent-Length: 0\r\n\r\n":               false,
		"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n": false,
	} {
		if whole([]byte(response)) != want {
			t.Errorf("%q: want %v", response, want)
		}
	}
}
