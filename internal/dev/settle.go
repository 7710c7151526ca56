package dev

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/backoff"
)

// writeOffLosses frees a machine that waits for rows which are in no queue, and so will never arrive.
func (s *stack) writeOffLosses(ctx context.Context) error {
	for last, still := s.progress(), 0; backoff.Sleep(ctx, patience/20); {
		still++
		if now := s.progress(); now != last || !s.written() || !s.delivered() {
			last, still = now, 0
		}
		if still < 6 {
			continue
		}
		if rows := s.observer.ledger.writeOff(); rows > 0 {
			s.Logger.Error("rows have not reached the anomaly function and are counted as lost", "rows", rows)
		}
	}
	return nil
}

func (s *stack) progress() int64 { return s.observer.progress() + s.totals().Written }

// written reports whether the gateway's queues are empty, and delivered whether the bridge's are.
func (s *stack) written() bool {
	t := s.totals()
	return t.Written+t.Rejected == t.Windows
}

func (s *stack) delivered() bool { return s.bridge.Status().Queued() == 0 }

// silent names the configured machines that gave no sample.
func (s *stack) silent() error {
	var errs []error
	for _, m := range s.gateway.Machines() {
		if s.simulated == nil && m.Samples == 0 {
			errs = append(errs, fmt.Errorf("the machine %s gave no sample", m.Entity))
		}
	}
	return errors.Join(errs...)
}

// settle stops the gateway once it has all that the machine produced, and waits
// for the functions to deal with that.
func (s *stack) settle() {
	if s.simulated != nil {
		ctx, cancel := context.WithTimeout(context.Background(), patience)
		defer cancel()
		_ = s.server.AwaitDelivery(ctx) // what was not delivered is counted as lost
	}
	s.await(s.written)
	s.stopGateway()
	// A broker notifies after it has answered, so empty queues alone prove nothing.
	s.await(func() bool { return s.observer.caughtUp(s.gateway.Machines()) && s.delivered() })
}

// await polls until done, or until the pipeline has stood still for too long.
func (s *stack) await(done func() bool) {
	var last int64
	for moved := time.Now(); !done() && time.Since(moved) < patience/2; time.Sleep(5 * time.Millisecond) {
		if now := s.progress(); now != last {
			last, moved = now, time.Now()
		}
	}
}

// totals adds up the gateway's counts over all machines.
func (s *stack) totals() (t gateway.MachineStatus) {
	for _, m := range s.gateway.Machines() {
		t.Samples, t.Windows, t.Written, t.Rejected = t.Samples+m.Samples, t.Windows+m.Windows, t.Written+m.Written, t.Rejected+m.Rejected
	}
	return t
}
