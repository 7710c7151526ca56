package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/process"
)

// faultLength is that of each fault, and the next begins as it ends.
const faultLength = 5 * time.Second

// sandbox is one function's process on one provider.
type sandbox struct {
	*process.Running
	server process.Server
}

// failProviders has one provider out at all times until done: each in turn, killed or frozen by turns.
func (f *factory) failProviders(ctx context.Context, done <-chan struct{}) (err error) {
	for turn, over := 0, false; !over && err == nil; turn++ {
		victims, kill := f.providers[turn%len(f.providers)], turn%2 == 0
		for _, s := range victims {
			if err = errors.Join(err, s.Err()); kill {
				s.Stop()
			} else {
				err = errors.Join(err, s.Freeze(true))
			}
		}
		if kill {
			f.kills++
		} else {
			f.freezes++
		}
		select {
		case <-time.After(faultLength):
		case <-done:
			over = true
		}
		for _, s := range victims {
			err = errors.Join(err, s.revive(ctx, kill))
		}
	}
	return err
}

func (s *sandbox) revive(ctx context.Context, killed bool) error {
	if !killed {
		return s.Freeze(false)
	}
	again, err := s.server.StartAt(ctx, s.Address)
	if err == nil {
		s.Running = again
	}
	return err
}

// failure says which processes have ended, the providers' included. No fault may be under way.
func (f *factory) failure() error {
	err := f.plant.failure()
	for _, s := range slices.Concat(f.providers[:]...) {
		err = errors.Join(err, s.Err())
	}
	return err
}
