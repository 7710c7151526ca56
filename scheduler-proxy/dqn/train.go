package dqn

import (
	"context"
	"math/rand/v2"
)

// Environment is a task to learn. Its episodes are cut off, not finished, so the
// value of the last state still counts.
type Environment interface {
	// Reset begins an episode.
	Reset() State
	// Step takes an option. The state that it returns is the trainer's to keep.
	Step(option int) (reward float64, next State)
}

// Training describes a run. The same one gives the same weights on the same architecture.
type Training struct {
	Seed     uint64
	Features int
	// Episodes have EpisodeSteps steps each.
	Episodes, EpisodeSteps int
	Discount               float64
	// RewardScale brings a typical reward to about one.
	RewardScale float64
	// Progress, if set, is called twenty times.
	Progress func(Progress)
}

// Progress holds means since the last report. Reward includes exploration.
type Progress struct {
	Episode      int
	Reward, Loss float64
}

const (
	replaySize   = 60_000
	batchSize    = 64
	learningRate = 0.001
	// One update for every few steps; the target network follows every few updates.
	stepsPerUpdate, updatesPerTarget = 4, 200
	// Exploration falls from all steps to a tenth over the first half of the run.
	leastExploration = 0.1
)

type transition struct {
	state, next State
	option      int
	reward      float32
}

type trainer struct {
	Training
	random                   *rand.Rand
	online, target, gradient *Network
	optimiser                *adam
	replay                   []transition
	steps, updates           int
}

// Train learns by double Q-learning from replayed experience. It fails only if ctx ends.
func Train(ctx context.Context, env Environment, training Training) (*Network, error) {
	t := &trainer{
		Training: training, random: rand.New(rand.NewPCG(training.Seed, 0)),
		online: newNetwork(training.Features), target: newNetwork(training.Features), gradient: newNetwork(training.Features),
	}
	t.online.randomize(t.random)
	t.optimiser = newAdam(len(t.online.params))

	var sum Progress
	since := 0
	for episode := 1; episode <= t.Episodes; episode++ {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		reward, loss := t.episode(env, float64(episode-1)/float64(t.Episodes))
		sum.Reward, sum.Loss, since = sum.Reward+reward, sum.Loss+loss, since+1
		if t.Progress != nil && episode*20/t.Episodes > (episode-1)*20/t.Episodes {
			t.Progress(Progress{episode, sum.Reward / float64(since), sum.Loss / float64(since)})
			sum, since = Progress{}, 0
		}
	}
	return t.online, nil
}

// episode returns its mean reward and loss. The run is the given share done.
func (t *trainer) episode(env Environment, done float64) (reward, loss float64) {
	state := env.Reset()
	for range t.EpisodeSteps {
		option := t.random.IntN(t.online.options(state))
		if t.random.Float64() > max(1-2*done, leastExploration) {
			option = t.online.Best(state)
		}
		r, next := env.Step(option)
		t.remember(transition{state, next, option, float32(r * t.RewardScale)})
		state, reward = next, reward+r
		if t.steps%stepsPerUpdate == 0 {
			// A rate that falls to nothing lets the noise of rare failures settle.
			loss += t.update(learningRate*(1-done)) * stepsPerUpdate
		}
	}
	return reward / float64(t.EpisodeSteps), loss / float64(t.EpisodeSteps)
}

func (t *trainer) remember(step transition) {
	if len(t.replay) < replaySize {
		t.replay = append(t.replay, step)
	} else {
		t.replay[t.steps%replaySize] = step
	}
	t.steps++
}

// update learns from one batch. The loss is squared, not Huber's, which would
// discount the rare, large penalty of a failure.
func (t *trainer) update(rate float64) (loss float64) {
	if t.updates%updatesPerTarget == 0 {
		copy(t.target.params, t.online.params)
	}
	t.updates++
	clear(t.gradient.params)
	for range batchSize {
		step := t.replay[t.random.IntN(len(t.replay))]
		future := t.target.value(step.next, t.online.Best(step.next))
		miss := t.online.addGradient(t.gradient, step.state, step.option, step.reward+float32(t.Discount)*future)
		loss += float64(miss*miss) / batchSize
	}
	t.optimiser.step(t.online.params, t.gradient.params, rate)
	return loss
}
