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
	"syscall"
	"time"

	sdk "github.com/nuclio/nuclio-sdk-go"

	. "github.com/pipit-fn/pipit/runtime/host/frames" //nolint:revive,staticcheck // pipit build makes the two one package
)

type child struct {
	*link
	// timeout is past the function's own, which it keeps unless it has hung.
	timeout time.Duration
	process *os.Process
	log     logger
	ended   chan struct{}
	cause   error // set before ended is closed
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

func (c *child) probe(path string, timeout time.Duration) sdk.Response {
	answer, _ := c.exchange(toFrame(Call{Method: http.MethodGet, Path: path}), timeout, func() {}) // no answer reads as a 502
	return toResponse(answer)
}

// killIfHung makes way for a new child if this one no longer answers at all.
func (c *child) killIfHung() {
	if c.probe("/_/health", 5*time.Second).StatusCode != http.StatusOK {
		c.log.ErrorWith("the function does not answer its health probe; killing it")
		_ = c.process.Kill()
	}
}
