package sim

import (
	"context"
	"math/rand/v2"

	"github.com/pipit-fn/pipit/scheduler-proxy/dqn"
	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
)

// Training and evaluation draw their worlds from different streams, whatever their seeds.
const trainingStream, evaluationStream = 1, 2

// environment gives each episode a new world.
type environment struct {
	random *rand.Rand
	world  *world
}

func (e *environment) Reset() dqn.State {
	e.world = newWorld(e.random)
	return policy.AppendState(nil, e.world.observe())
}

func (e *environment) Step(option int) (float64, dqn.State) {
	o := e.world.call(option)
	return policy.Reward(o.Elapsed, o.Failed), policy.AppendState(nil, e.world.observe())
}

// Train trains a network on random worlds of two to eight providers. progress may be nil.
func Train(ctx context.Context, seed uint64, episodes int, progress func(dqn.Progress)) (*dqn.Network, error) {
	return dqn.Train(ctx, &environment{random: rand.New(rand.NewPCG(seed, trainingStream))}, dqn.Training{
		Seed: seed, Features: policy.Features, Episodes: episodes, EpisodeSteps: 50,
		Discount: 0.9, RewardScale: 1.0 / 40, Progress: progress,
	})
}
