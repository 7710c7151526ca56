package learn

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/scheduler-proxy/dqn"
	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
	"github.com/pipit-fn/pipit/scheduler-proxy/sim"
)

// plan is the size of a round.
type plan struct {
	// calls are recorded, and worlds simulated, for a number of updates.
	calls, worlds, updates int
	examWorlds             int
	// A trial has pairs of turns, each of a number of calls.
	pairs, turn int
	rest        time.Duration
}

var usualPlan = plan{calls: 2000, worlds: 50, updates: 150, examWorlds: 300, pairs: 20, turn: 100, rest: 10 * time.Minute}

// Run learns until ctx ends.
func (l *Learner) Run(ctx context.Context) {
	if err := l.store.prepare(); err != nil {
		l.logger.Error("what is learnt will not outlast a restart", "error", err)
	}
	for ctx.Err() == nil {
		candidate, verdict, err := l.round(ctx)
		if err != nil {
			break
		}
		l.conclude(candidate, verdict)
		backoff.Sleep(ctx, l.rest)
	}
	l.enter("resting", nil, nil)
}

func (l *Learner) enter(phase string, r *recording, t *trial) (current *dqn.Network, seed uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.status.Phase, l.recording, l.trial = phase, r, t
	return l.current, l.random.Uint64()
}

// round returns the weights to take, or nil, and why. It fails only if ctx ends.
func (l *Learner) round(ctx context.Context) (*dqn.Network, string, error) {
	r := newRecording(l.calls)
	l.enter("recording", r, nil)
	if err := await(ctx, r.done); err != nil {
		return nil, "", err
	}
	current, seed := l.enter("training", nil, nil)
	candidate, err := l.train(ctx, current, r, seed)
	if err != nil {
		return nil, "", err
	}
	return l.judge(ctx, candidate, seed)
}

// train rehearses simulated worlds too, or the network would forget what has not lately happened here.
func (l *Learner) train(ctx context.Context, from *dqn.Network, live *recording, seed uint64) (*dqn.Network, error) {
	const rate = 0.0003
	learning := sim.Learning(seed)
	learning.Replay, learning.Batch = 1<<13, 64
	learner := dqn.NewLearner(from, learning)
	for world := 0; world < l.worlds && ctx.Err() == nil; world++ {
		for _, fork := range sim.Play(policy.Extended, from, seed, world).Forks {
			learner.AddFork(fork)
		}
	}
	episodes, forks := live.episodes()
	for _, episode := range episodes {
		learner.Add(episode)
	}
	for _, fork := range slices.Repeat(forks, 3) { // they are few, and the point of it all
		learner.AddFork(fork)
	}
	for i := 0; i < l.updates && ctx.Err() == nil; i++ {
		learner.Update(rate*(1-float64(i)/float64(l.updates)), 1)
	}
	return learner.Network(), ctx.Err()
}

func (l *Learner) judge(ctx context.Context, candidate *dqn.Network, seed uint64) (*dqn.Network, string, error) {
	// Fitting one site may cost a little in worlds at large. The exam is against the
	// base, so that many such steps cannot add up.
	const mostLost = 1.03
	ratio, err := sim.Exam(ctx, &policy.DQN{Variant: policy.Extended, Network: candidate}, &policy.DQN{Variant: policy.Extended, Network: l.base}, seed, l.examWorlds)
	if err != nil || !(ratio <= mostLost) {
		return nil, fmt.Sprintf("kept the weights: new ones cost %.3f times as much in simulation", ratio), err
	}
	t := newTrial(candidate, l.pairs, l.turn)
	l.enter("trial", nil, t)
	if err := await(ctx, t.done); err != nil {
		return nil, "", err
	}
	if !(t.ratio <= 1) {
		return nil, fmt.Sprintf("kept the weights: new ones cost %.3f times as much on live calls", t.ratio), nil
	}
	return candidate, fmt.Sprintf("took new weights, which cost %.3f times as much on live calls", t.ratio), nil
}

func (l *Learner) conclude(candidate *dqn.Network, verdict string) {
	if candidate != nil && !l.unreadable {
		if err := l.store.write(candidate); err != nil {
			l.logger.Error("the new weights are in use, but will not outlast a restart", "error", err)
		}
	}
	l.mu.Lock()
	l.recording, l.trial = nil, nil
	l.status.Phase, l.status.Rounds, l.status.Last = "resting", l.status.Rounds+1, verdict
	if candidate != nil {
		l.current, l.status.Learnt, l.status.Adopted = candidate, true, l.status.Adopted+1
	}
	l.mu.Unlock()
	l.logger.Info("a round of learning has ended", "result", verdict)
}

func await(ctx context.Context, done <-chan struct{}) error {
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
