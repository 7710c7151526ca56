//go:build linux && go1.21

package shim

import (
	"fmt"
	"net/http"
	"runtime"
	"strconv"
	"sync"
	"time"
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
