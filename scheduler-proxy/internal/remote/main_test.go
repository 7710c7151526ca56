package remote

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
	"go.uber.org/goleak"

	"github.com/pipit-fn/pipit/internal/testkit"
)

// refusing is an address on which nothing can listen: port 0.
const refusing = "http://127.0.0.1:0"

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() { // no test may see real credentials
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name)
		}
	}
	var lasting []goleak.Option // fasthttp's clock, and what its client leaves after the benchmark
	for _, name := range []string{"updateServerDate.func1", "(*HostClient).connsCleaner", "(*Client).mCleaner", "(*TCPDialer).tcpAddrsClean"} {
		lasting = append(lasting, goleak.IgnoreAnyFunction("github.com/valyala/fasthttp."+name))
	}
	goleak.VerifyTestMain(m, lasting...)
}

// far is a deadline that is there to end a hung test.
func far() time.Time { return time.Now().Add(time.Minute) }

func open(t testing.TB, config Config) *Client {
	t.Helper()
	config.Name, config.Kind = "p", cmp.Or(config.Kind, HTTP)
	c, err := Open(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}

// request takes a line such as "POST f/path?query", a body, and pairs of a header's name and value.
func request(t testing.TB, line, body string, headers ...string) *Request {
	t.Helper()
	method, target, _ := strings.Cut(line, " ")
	target, query, _ := strings.Cut(target, "?")
	function, _, _ := strings.Cut(target, "/")
	r := new(Request)
	err := r.Reset(function, []byte(method), []byte(target[len(function):]), []byte(query))
	for i := 0; i < len(headers); i += 2 {
		err = cmp.Or(err, r.AddHeader([]byte(headers[i]), []byte(headers[i+1])))
	}
	if err != nil {
		t.Fatal(err)
	}
	r.Body = []byte(body)
	return r
}

func finish(x *Exchange) (Result, *fasthttp.Response) {
	resp := new(fasthttp.Response)
	return x.Finish(resp), resp
}

func call(c *Client, r *Request) (Result, *fasthttp.Response) {
	x := c.Start(context.Background(), r, far())
	x.Wait(far())
	return finish(x)
}

// body returns the body of a call that must succeed.
func body(t *testing.T, c *Client, r *Request) string {
	t.Helper()
	result, resp := call(c, r)
	if result.Failed || resp.StatusCode() != http.StatusOK {
		t.Fatalf("got %+v, %d %s", result, resp.StatusCode(), resp.Body())
	}
	return string(resp.Body())
}

// flags names what is set in a result.
func flags(r Result) string {
	var names []string
	for i, set := range []bool{r.Err != nil, r.Failed, r.NotRun, r.Busy, r.Unreachable, r.Unfit, r.Ours, r.Cold, r.Replayed} {
		if set {
			names = append(names, strings.Fields("err failed notRun busy unreachable unfit ours cold replayed")[i])
		}
	}
	return strings.Join(names, " ")
}

func wantFlags(t *testing.T, r Result, want string) {
	t.Helper()
	if got := flags(r); got != want {
		t.Errorf("got %q (%v), want %q", got, r.Err, want)
	}
}

func unstarted(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(server.Close)
	return server
}

func upstream(t *testing.T, handler http.HandlerFunc) string {
	server := unstarted(t, handler)
	server.Start()
	return server.URL
}

// peer is the far end of a connection.
type peer struct {
	net.Conn
	reader *bufio.Reader
}

// next reads a whole request.
func (p peer) next() bool {
	req, err := http.ReadRequest(p.reader)
	if err == nil {
		_, err = io.Copy(io.Discard, req.Body)
	}
	return err == nil
}

func (p peer) say(text string) { _, _ = io.WriteString(p, text) }

// scripted returns the URL of a server that runs script on each connection, and then closes it.
func scripted(t *testing.T, script func(peer)) string {
	listener := testkit.Listen(t)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			c, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				defer context.AfterFunc(t.Context(), func() { _ = c.Close() })()
				script(peer{c, bufio.NewReader(c)})
				_ = c.Close()
			})
		}
	})
	t.Cleanup(func() { _ = listener.Close(); running.Wait() })
	return "http://" + listener.Addr().String()
}

const ok = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"

func idle(c *Client) int {
	c.pool.mu.Lock()
	defer c.pool.mu.Unlock()
	return c.pool.count
}

// awaitStale waits until what the peer did has reached the idle connections.
func awaitStale(t *testing.T, c *Client) {
	testkit.Await(t, "the peer's close", func() bool {
		c.pool.mu.Lock()
		defer c.pool.mu.Unlock()
		for _, conns := range c.pool.idle {
			for _, conn := range conns {
				if !conn.pending() {
					return false
				}
			}
		}
		return true
	})
}
