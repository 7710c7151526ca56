package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/workload"
)

// startLimit bounds the start hooks of a function under development.
const startLimit = 2 * time.Minute

// child is one build of the user's function, running.
type child struct {
	binary string
	name   string
	kind   host.Kind

	cmd    *exec.Cmd
	stdin  io.Closer // the child ends with it, and so also if we are killed
	client *fasthttp.HostClient
	calls  sync.WaitGroup
	ended  chan struct{}
}

// startChild returns once the function is ready.
func startChild(ctx context.Context, binary, socket, dir string, env []string, log io.Writer) (*child, error) {
	c := &child{binary: binary, cmd: exec.Command(binary), ended: make(chan struct{})}
	c.client = &fasthttp.HostClient{
		Addr: "function", Dial: func(string) (net.Conn, error) { return net.Dial("unix", socket) },
		MaxIdemponentCallAttempts: 1, MaxConns: 1024, ReadBufferSize: 16 << 10, NoDefaultUserAgentHeader: true,
		ConnPoolStrategy: fasthttp.LIFO,
	}
	c.cmd.Dir, c.cmd.Stdout, c.cmd.Stderr, c.cmd.WaitDelay = dir, log, log, time.Second
	c.cmd.Env = append(append(c.cmd.Environ(), env...), "PIPIT_SUPERVISED=text", "PIPIT_LISTEN=unix:"+socket)
	var err error
	if c.stdin, err = c.cmd.StdinPipe(); err == nil {
		err = c.cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	go func() {
		defer close(c.ended)
		_ = c.cmd.Wait() // its state says more
	}()
	ctx, cancel := context.WithTimeoutCause(ctx, startLimit, fmt.Errorf("it was not ready after %s", startLimit))
	defer cancel()
	for slow := time.After(3 * time.Second); !c.ready(); {
		select {
		case <-slow:
			fmt.Fprintln(log, "waiting for the function's start hooks")
		case <-c.ended:
			return nil, errors.New("it ended before it was ready, with " + c.cmd.ProcessState.String())
		case <-ctx.Done():
			c.stop()
			return nil, context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
	return c, nil
}

func (c *child) ready() bool {
	var req fasthttp.Request
	var resp fasthttp.Response
	req.SetRequestURI("http://function/_/ready")
	if c.client.DoTimeout(&req, &resp, time.Second) != nil || resp.StatusCode() != fasthttp.StatusOK {
		return false
	}
	c.name, c.kind = string(resp.Header.Peek(workload.HeaderName)), host.Kind(resp.Header.Peek(workload.HeaderKind))
	return true
}

// relay passes a call on, with the path that follows the function's name.
func (c *child) relay(rc *fasthttp.RequestCtx, path string) {
	req := fasthttp.AcquireRequest()
	defer fasthttp.ReleaseRequest(req)
	rc.Request.CopyTo(req)
	req.URI().SetPath("/" + path)
	if c.client.Do(req, &rc.Response) != nil { // the function keeps its own deadline
		rc.Response.Reset()
		workload.Fail(rc, fasthttp.StatusBadGateway, "the function gave no answer; if it has crashed, pipit dev shows why")
	}
}

func (c *child) stop() {
	c.client.CloseIdleConnections()
	_ = c.stdin.Close()
	select {
	case <-c.ended:
	case <-time.After(3 * time.Second):
		_ = c.cmd.Process.Kill()
		<-c.ended
	}
}
