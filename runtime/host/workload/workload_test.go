//go:build unix

package workload_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/httpfaas"
)

// TestMain makes the test binary the function too. That waits where it is told to,
// for a line on its standard input.
func TestMain(m *testing.M) {
	if os.Getenv("BE_THE_FUNCTION") == "" {
		os.Exit(m.Run())
	}
	input := bufio.NewReader(os.Stdin)
	hold := func(where string) {
		fmt.Println("holding in", where)
		_, _ = input.ReadString('\n')
	}
	httpfaas.Main(faas.JSON("waiter", func(ctx context.Context, order string) (string, error) {
		switch order {
		case "hold":
			hold("a call")
		case "watch":
			fmt.Println("watching")
			<-ctx.Done()
			fmt.Println("ended:", ctx.Err())
		}
		return "done", ctx.Err()
	}, faas.OnStart(func(ctx context.Context) error {
		switch faas.Setting(ctx, "start") {
		case "hold":
			hold("the start")
		case "hang":
			faas.Logger(ctx).Info("hanging")
			time.Sleep(time.Hour)
		case "fail":
			return errors.New("no model")
		}
		return nil
	})))
}

type process struct {
	t       *testing.T
	cmd     *exec.Cmd
	input   io.WriteCloser
	output  *bufio.Scanner
	address string
}

func start(t *testing.T, env ...string) *process {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // to end a hung test
	p := &process{t: t, cmd: exec.CommandContext(ctx, os.Args[0])}
	p.cmd.Env = append([]string{"BE_THE_FUNCTION=1", "PIPIT_LISTEN=127.0.0.1:0", "GORACE=atexit_sleep_ms=0"}, env...)
	p.input, _ = p.cmd.StdinPipe()
	output, _ := p.cmd.StdoutPipe()
	p.cmd.Stderr, p.output = p.cmd.Stdout, bufio.NewScanner(output)
	if err := p.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { cancel(); _ = p.cmd.Wait() })
	return p
}

func serve(t *testing.T, env ...string) *process {
	t.Parallel()
	p := start(t, env...)
	_, p.address, _ = strings.Cut(p.await("listening"), "address=")
	return p
}

func (p *process) await(text string) string {
	p.t.Helper()
	for p.output.Scan() {
		if strings.Contains(p.output.Text(), text) {
			return p.output.Text()
		}
		p.t.Log(p.output.Text())
	}
	p.t.Fatalf("it never wrote %q", text)
	return ""
}

func (p *process) release() { fmt.Fprintln(p.input) }

func (p *process) exits(status int) {
	p.t.Helper()
	if _ = p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != status {
		p.t.Errorf("it ended with %s, want %d", p.cmd.ProcessState, status)
	}
}

// exchange is a request that has been sent.
type exchange struct {
	t *testing.T
	net.Conn
}

func (p *process) send(request string) exchange {
	p.t.Helper()
	conn, err := net.Dial("tcp", p.address)
	if err != nil {
		p.t.Fatal(err)
	}
	p.t.Cleanup(func() { _ = conn.Close() })
	fmt.Fprint(conn, request)
	return exchange{p.t, conn}
}

func (p *process) get(path string) exchange {
	return p.send("GET " + path + " HTTP/1.1\r\nHost: x\r\n\r\n")
}

func (p *process) call(order string) exchange {
	return p.send(fmt.Sprintf("POST /any/path HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%q", len(order)+2, order))
}

func (x exchange) answer() string {
	defer func() { _ = x.Close() }()
	resp, err := http.ReadResponse(bufio.NewReader(x), nil)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = resp.Body.Close() }()
	body, _ := io.ReadAll(resp.Body)
	return fmt.Sprintf("%d %s", resp.StatusCode, body)
}

func (x exchange) gets(want string) {
	x.t.Helper()
	if got := x.answer(); !strings.HasPrefix(got, want) {
		x.t.Errorf("got %s, want %s", got, want)
	}
}

func (p *process) awaitProbe(want string) {
	for !strings.HasPrefix(p.get("/_/ready").answer(), want) {
		time.Sleep(time.Millisecond)
	}
}

func TestACallWaitsForTheStart(t *testing.T) {
	p := serve(t, "PIPIT_WAITER_START=hold")
	p.await("holding in the start")
	p.get("/_/health").gets("200 OK")
	p.get("/_/ready").gets(`503 {"error":"the function has not started"}`)
	early := p.call("")
	p.release()
	early.gets(`200 "done"`)
	p.awaitProbe("200 OK")
}

func TestRefusals(t *testing.T) {
	p := serve(t, "read_timeout=2")
	p.send("POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 999999999\r\n\r\n" + strings.Repeat(" ", 8<<10)).gets(`413 {"error":"the body is over 64 MiB"}`)
	p.send("POST / HTTP/1.1\r\nHost: x\r\nContent-Length: many\r\n\r\n").gets(`400 {"error":"the request cannot be read: `)
	p.send("POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 9\r\n\r\nslow").gets(`408 {"error":"the request did not arrive in time`)
}

func TestMaxInflight(t *testing.T) {
	p := serve(t, "max_inflight=1")
	p.awaitProbe("200 OK")
	held := p.call("hold")
	p.await("holding in a call")
	p.call("").gets(`429 {"error":"the function is serving its limit of 1 calls`)
	p.get("/_/ready").gets("429 ")
	p.get("/_/health").gets("200 OK")
	p.release()
	held.gets(`200 "done"`)
	p.call("").gets(`200 "done"`)
}

func TestExecTimeout(t *testing.T) {
	p := serve(t, "exec_timeout=500ms")
	watching := p.call("watch")
	p.await("ended: context deadline exceeded")
	_ = watching.Close()
	p.call("hold").gets(`504 {"error":"the handler did not return within 500ms"}`)
}

func TestAHangUpCancelsTheCall(t *testing.T) {
	p := serve(t)
	x := p.call("watch")
	p.await("watching")
	_ = x.Close()
	p.await("ended: context canceled")
}

func TestCallsAreTakenAndFinishedAfterSIGTERM(t *testing.T) {
	p := serve(t, "healthcheck_interval=1h")
	p.awaitProbe("200 OK")
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	p.awaitProbe(`503 {"error":"the function is stopping"}`)
	p.call("").gets(`200 "done"`)

	p = start(t)
	_, p.address, _ = strings.Cut(p.await("listening"), "address=")
	held := p.call("hold")
	p.await("holding in a call")
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	for conn, err := net.Dial("tcp", p.address); err == nil; conn, err = net.Dial("tcp", p.address) {
		_ = conn.Close()
		time.Sleep(time.Millisecond)
	}
	p.release()
	held.gets(`200 "done"`)
	p.exits(0)
}

func TestASupervisedProcessEndsWithItsInput(t *testing.T) {
	p := start(t, "PIPIT_SUPERVISED=json", "PIPIT_WAITER_START=hang")
	p.await(`"msg":"hanging"`)
	_ = p.input.Close()
	if _ = p.cmd.Wait(); !p.cmd.ProcessState.Exited() {
		t.Errorf("it ended with %s", p.cmd.ProcessState)
	}
}

func TestABadStartIsReported(t *testing.T) {
	for variable, cause := range map[string]string{
		"PIPIT_WAITER_START=fail":        "starting function waiter: no model",
		"max_inflight=-1":                `max_inflight is "-1"`,
		"exec_timeout=soon":              `exec_timeout is "soon"`,
		"write_timeout=-5s":              `write_timeout is "-5s"`,
		"port=70000":                     `port is "70000"`,
		"PIPIT_STATE_REDIS_FILE=missing": "PIPIT_STATE_REDIS_FILE: open missing",
	} {
		p := start(t, variable)
		p.await(cause)
		p.exits(1)
	}
}

func TestTheEnvironmentSetsTheBodysLimit(t *testing.T) {
	p := serve(t, "PIPIT_MAX_BODY_MIB=1")
	p.call(strings.Repeat("a", 1<<20-2)).gets("200")
	p.call(strings.Repeat("a", 1<<20)).gets(`413 {"error":"the body is over 1 MiB"}`)
}

func TestDeepJSONIsRefused(t *testing.T) {
	const body = 1 << 20
	serve(t).send(fmt.Sprintf("POST / HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", body, strings.Repeat("[", body))).gets("400")
}
