// Package process runs the servers that are measured, on loopback.
package process

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/internal/listen"
)

// Server can be started at an address.
type Server struct {
	Name string
	// Ready is the path that answers 200 once the server takes calls. Without it, Start does not wait.
	Ready   string
	Command func(ctx context.Context, address string) (*exec.Cmd, error)
}

// Running is a server that has become ready.
type Running struct {
	Address, URL string
	// Took is the time from its exec until it was ready.
	Took time.Duration

	name   string
	cmd    *exec.Cmd
	output tail
	ended  chan struct{}
}

// Start runs the server on a free port, and waits until it is ready.
func (s Server) Start(ctx context.Context) (*Running, error) {
	free, err := listen.Loopback()
	if err != nil {
		return nil, err
	}
	if err := free.Close(); err != nil {
		return nil, err
	}
	return s.StartAt(ctx, free.Addr().String())
}

// StartAt is Start at a given address.
func (s Server) StartAt(ctx context.Context, address string) (_ *Running, err error) {
	r := &Running{Address: address, URL: "http://" + address, name: s.Name, ended: make(chan struct{})}
	if r.cmd, err = s.Command(ctx, address); err != nil {
		return nil, err
	}
	r.cmd.Stdout, r.cmd.Stderr = &r.output, &r.output
	r.cmd.WaitDelay = time.Second // for a child that keeps the output open
	began := time.Now()
	if err := r.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(r.ended)
		_ = r.cmd.Wait() // its state is kept
	}()
	if s.Ready == "" {
		return r, nil
	}
	client := http.Client{Timeout: time.Second}
	for ; time.Since(began) < time.Minute; time.Sleep(200 * time.Microsecond) {
		if err := r.Err(); err != nil {
			return nil, err
		}
		if resp, err := client.Get(r.URL + s.Ready); err == nil && resp.Body.Close() == nil && resp.StatusCode == http.StatusOK {
			r.Took = time.Since(began)
			return r, nil
		}
	}
	r.Stop()
	return nil, fmt.Errorf("%s did not become ready\n%s", s.Name, &r.output)
}

// Err is nil while the server runs, and afterwards has its last output.
func (r *Running) Err() error {
	select {
	case <-r.ended:
		return fmt.Errorf("%s ended (%s)\n%s", r.name, r.cmd.ProcessState, &r.output)
	default:
		return nil
	}
}

// Stop kills the server and waits for its end.
func (r *Running) Stop() {
	_ = r.cmd.Process.Kill() // it may have ended
	<-r.ended
}

// A tail keeps the end of what is written to it.
type tail struct{ text []byte }

func (t *tail) Write(p []byte) (int, error) {
	const most = 2000
	t.text = append(t.text, p...)
	t.text = t.text[max(len(t.text)-most, 0):]
	return len(p), nil
}

func (t *tail) String() string { return strings.TrimSpace(string(t.text)) }
