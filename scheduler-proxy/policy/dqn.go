package policy

import (
	_ "embed"

	"github.com/pipit-fn/pipit/scheduler-proxy/dqn"
)

// The state that networks are trained on: its name in their files, and its size for each provider.
const (
	StateName = "variant1"
	Features  = 3
)

//go:generate go run ../../cmd/pipit scheduler train --seed 1 --episodes 4000 --out variant1.json
//go:embed variant1.json
var shipped []byte

// Shipped returns the DQN policy with the weights that come with Pipit.
func Shipped() (Policy, error) { return Load(shipped) }

// Load returns the DQN policy with the weights in a file that pipit scheduler train wrote.
func Load(data []byte) (Policy, error) {
	file, err := dqn.Decode(data, StateName, Features)
	if err != nil {
		return nil, err
	}
	return DQN(file.Network), nil
}

// DQN returns the policy that follows a network. Of providers that look the same, it takes the first.
func DQN(network *dqn.Network) Policy {
	return func(providers []Provider) int {
		var room [8 * Features]float32
		return network.Best(AppendState(room[:0], providers))
	}
}

// AppendState appends the providers' features, each between 0 and 1.
func AppendState(state dqn.State, providers []Provider) dqn.State {
	for _, p := range providers {
		var cold float32
		if p.Cold {
			cold = 1
		}
		// Latency is squeezed so that any value stays within what training has seen.
		state = append(state, float32(p.Latency)/float32(p.Latency+20), cold, float32(1-p.Availability))
	}
	return state
}
