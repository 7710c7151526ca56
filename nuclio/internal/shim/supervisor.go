//go:build linux && go1.21

package shim

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"syscall"
	"time"

	. "github.com/pipit-fn/pipit/runtime/host/frames" //nolint:revive,staticcheck // pipit build makes the two one package
)

const (
	firstPause, longestPause = 50 * time.Millisecond, 5 * time.Second
	// steady is how long a child must have run for its death not to count as one of a series.
	steady = 10 * time.Second
	// restartLimit bounds a later start. The platform's readiness timeout bounds the first.
	restartLimit = 5 * time.Minute
)

// supervisor keeps one child running for as long as the processor lives.
type supervisor struct {
	dir string
	log logger

	mu      sync.Mutex
	current *child        // nil while there is none that is ready
	changed chan struct{} // closed when one becomes ready
}

type child struct {
	*link
	// timeout is past the function's own, which it keeps unless it has hung.
	timeout time.Duration
	process *os.Process
	log     logger
	ended   chan struct{}
	cause   error // set before ended is closed
}

// supervise returns when the first child is ready. If that one fails, so does the
// processor's start, which is how a deployment learns of it.
func supervise(dir string, log logger) (*supervisor, error) {
	s := &supervisor{dir: dir, log: log, changed: make(chan struct{})}
	first := make(chan error)
	go func() {
		runtime.LockOSThread() // the death signal follows the thread that started the child
		c, err := s.start(nil)
		if first <- err; err == nil {
			s.keep(c)
		}
	}()
	return s, <-first
}

func (s *supervisor) keep(c *child) {
	for pause := firstPause; ; {
		began := time.Now()
		<-c.ended
		s.publish(nil)
		if time.Since(began) > steady {
			pause = firstPause
		}
		for err := c.cause; err != nil; pause = min(2*pause, longestPause) {
			s.log.ErrorWith("the function has stopped; starting it again", "cause", err.Error())
			time.Sleep(pause)
			c, err = s.start(time.After(restartLimit))
		}
	}
}

// start runs a child, and waits until it is ready or has ended.
func (s *supervisor) start(limit <-chan time.Time) (*child, error) {
	c, err := spawn(s.dir, s.log)
	if err != nil {
		return nil, fmt.Errorf("starting the function: %w", err)
	}
	for pause := time.Millisecond; ; pause = min(pause+pause/4, 50*time.Millisecond) {
		if ready := c.probe("/_/ready", time.Second); ready.StatusCode == http.StatusOK {
			ms, _ := strconv.Atoi(text(ready.Headers[headerTimeout]))
			c.timeout = time.Duration(ms)*time.Millisecond + 2*time.Second
			s.publish(c)
			return c, nil
		}
		select {
		case <-c.ended:
			return nil, fmt.Errorf("the function did not start: %w", c.cause)
		case <-limit:
			_ = c.process.Kill()
		case <-time.After(pause):
		}
	}
}

func (s *supervisor) publish(c *child) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current = c; c != nil {
		close(s.changed)
		s.changed = make(chan struct{})
	}
}

// ready returns the child that takes calls, or nil if there is none by the deadline.
func (s *supervisor) ready(deadline time.Time) *child {
	for time.Now().Before(deadline) {
		s.mu.Lock()
		c, changed := s.current, s.changed
		s.mu.Unlock()
		if c != nil {
			return c
		}
		select {
		case <-changed:
		case <-time.After(time.Until(deadline)):
		}
	}
	return nil
}

func spawn(dir string, log logger) (*child, error) {
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = theirs.Close() }() // the child has a copy; without one, this ends the link
	c := &child{link: newLink(ours), log: log, ended: make(chan struct{})}
	stdout, stderr := &forwarder{log: log}, &forwarder{log: log}
	cmd := exec.Command(filepath.Join(dir, executable))
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = dir, stdout, stderr, 100*time.Millisecond
	cmd.Env = append(os.Environ(), "PIPIT_SUPERVISED=json", "PIPIT_LISTEN="+FramesAddress)
	cmd.ExtraFiles = []*os.File{theirs}
	// However the processor ends, the kernel kills the child; the end of its input
	// would stop it too. Its own group keeps the processor's signals from it.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, err
	}
	if err := cmd.Start(); errors.Is(err, syscall.ENOEXEC) {
		return nil, fmt.Errorf("it was built for another processor; run pipit build with --arch %s", runtime.GOARCH)
	} else if errors.Is(err, syscall.EACCES) {
		return nil, fmt.Errorf("%w; set TMPDIR to a folder that is not mounted noexec", err)
	} else if err != nil {
		return nil, err
	}
	c.process = cmd.Process
	go func() {
		<-c.broken
		select {
		case <-c.ended:
		case <-time.After(2 * time.Second): // it lives, but is out of reach
			_ = c.process.Kill()
		}
	}()
	go func() {
		defer close(c.ended)
		_ = cmd.Wait()                                        // the state below says more
		_ = syscall.Kill(-c.process.Pid, syscall.SIGKILL)     // whatever it had started
		_ = ours.SetReadDeadline(time.Now().Add(time.Second)) // in case something else still holds its end
		stdout.flush()
		stderr.flush()
		c.cause = errors.New(cmd.ProcessState.String() + stderr.lastWords())
	}()
	return c, nil
}

func socketPair() (ours net.Conn, theirs *os.File, err error) {
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, nil, err
	}
	first, theirs := os.NewFile(uintptr(fds[0]), "shim"), os.NewFile(uintptr(fds[1]), "function")
	defer func() { _ = first.Close() }()
	if ours, err = net.FileConn(first); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// killIfHung makes way for a new child if this one no longer answers at all.
func (c *child) killIfHung() {
	if c.probe("/_/health", 5*time.Second).StatusCode != http.StatusOK {
		c.log.ErrorWith("the function does not answer its health probe; killing it")
		_ = c.process.Kill()
	}
}
