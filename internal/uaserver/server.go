// Package uaserver is a small OPC UA server for simulated machines.
//
// gopcua's own server keeps only the latest value of an item for each publish.
// This one, on gopcua's channel and codec, queues every change, and makes the
// machine wait rather than drop one. Like a PLC, it keeps sessions and subscriptions
// when a connection ends, and sends again what was not acknowledged. It has no
// security, and is meant for loopback only.
package uaserver

import (
	"context"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/gopcua/opcua/ua"
)

const (
	namespace = 2
	// maxQueued bounds the changes that wait for one subscription.
	maxQueued      = 50_000
	maxConnections = 32
)

// Server holds a fixed set of Double variables.
type Server struct {
	variables []string
	started   time.Time

	mu            sync.Mutex
	changed       *sync.Cond // broadcast when a subscription's items or queue change
	setpoints     []string   // controls that are not among the variables
	index         map[string]int
	values        []*ua.DataValue // the variables', and then the setpoints'
	scannedAt     time.Time
	sessions      map[string]*session // by token
	subscriptions map[uint32]*subscription
	controls      map[string]*control
	methods       map[string]method
	lastID        uint32
}

// New returns a server of variables with the given names.
func New(variables []string) *Server {
	s := &Server{
		variables: variables, index: map[string]int{}, started: time.Now(), values: make([]*ua.DataValue, len(variables)),
		sessions: map[string]*session{}, subscriptions: map[uint32]*subscription{}, controls: map[string]*control{}, methods: map[string]method{},
	}
	for i, variable := range variables {
		s.index[variable] = i
	}
	s.changed = sync.NewCond(&s.mu)
	return s
}

// NodeID returns the id of the variable with the given name.
func NodeID(variable string) string { return ua.NewStringNodeID(namespace, variable).String() }

// Serve serves clients until ctx ends. It closes the listener, which must be TCP.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	slots := make(chan struct{}, maxConnections)
	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil && err != nil {
			return nil // the listener was closed to stop
		} else if err != nil {
			return err
		}
		select {
		case slots <- struct{}{}:
			running.Go(func() {
				s.serveConnection(ctx, conn.(*net.TCPConn), &running)
				<-slots
			})
		default:
			_ = conn.Close()
		}
	}
}

// Scan sets every variable as of a time, which also becomes the server's clock.
// As OPC UA does, it reports only those that changed. NaN is a sensor's failure.
// It waits while a connected subscriber's queue is full, and fails only if ctx ends
// first. A full subscription whose client has gone is ended.
func (s *Server) Scan(ctx context.Context, at time.Time, values []float64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.await(ctx, func() bool { return !s.some((*subscription).full) }); err != nil {
		return err
	}
	for _, sub := range s.subscriptions {
		if sub.full() {
			s.end(sub)
		}
	}
	s.scannedAt = at
	for i, value := range values {
		s.set(i, value)
	}
	for _, setpoint := range s.setpoints {
		s.set(s.index[setpoint], s.controls[setpoint].written)
	}
	return nil
}

func (s *Server) set(i int, value float64) {
	next := &ua.DataValue{Status: ua.StatusBadSensorFailure, SourceTimestamp: s.scannedAt, ServerTimestamp: s.scannedAt}
	if !math.IsNaN(value) {
		next.Status, next.Value = ua.StatusOK, ua.MustVariant(value)
	}
	if last := s.values[i]; last != nil && last.Status == next.Status && (next.Value == nil || last.Value.Float() == value) {
		return
	}
	next.UpdateMask()
	s.values[i] = next
	for _, sub := range s.subscriptions {
		sub.report(i, next)
	}
}

// AwaitSubscriber waits until one connected subscriber monitors every variable.
func (s *Server) AwaitSubscriber(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.await(ctx, func() bool {
		return s.some(func(sub *subscription) bool {
			return !slices.ContainsFunc(s.variables, func(v string) bool { return sub.handles[s.index[v]] == nil })
		})
	})
}

// AwaitDelivery waits until every connected subscriber has taken all changes and the
// time of the last scan, and has come back for more.
func (s *Server) AwaitDelivery(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.await(ctx, func() bool {
		return !s.some(func(sub *subscription) bool { return len(sub.queue) > 0 || sub.confirmed.Before(s.scannedAt) })
	})
}

// await is called with s.mu held.
func (s *Server) await(ctx context.Context, done func() bool) error {
	if done() {
		return nil
	}
	defer context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.changed.Broadcast()
	})()
	for !done() {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.changed.Wait()
	}
	return nil
}

// some tests the subscriptions whose client is connected.
func (s *Server) some(test func(*subscription) bool) bool {
	for _, sub := range s.subscriptions {
		if sub.session.connection != nil && test(sub) {
			return true
		}
	}
	return false
}
