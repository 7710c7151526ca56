package policy

import (
	"embed"
	"fmt"
	"strings"

	"github.com/pipit-fn/pipit/scheduler-proxy/dqn"
)

//go:embed weights/*.json
var shipped embed.FS

// DQN is the policy that follows a network. Once it has met as many options, it allocates nothing.
type DQN struct {
	Variant Variant
	Network *dqn.Network

	state dqn.State
	pass  dqn.Pass
}

// Score implements [Policy]. The scores are Q-values, less the value of the situation.
func (d *DQN) Score(s *Situation, scores []float32) {
	d.Variant.Encode(s, &d.state)
	for i, score := range d.Network.Scores(&d.pass, d.state) {
		scores[i] = score * d.state.Unit
	}
	// Of providers that have not been measured and cost the same, the order says
	// more than anything that the network sees: the nearest is listed first.
	best := dqn.Best(scores)
	for i := range best {
		if o, chosen := &s.Options[i], &s.Options[best]; d.Variant == Extended && o.Cost == chosen.Cost && o.Samples+chosen.Samples == 0 {
			scores[i] = scores[best]
			break
		}
	}
}

// State returns what the network saw of the last situation. It is overwritten by the next.
func (d *DQN) State() dqn.State { return d.state }

// Shipped returns the DQN with the weights that come with Pipit.
func Shipped(v Variant) (*DQN, error) {
	if err := v.Check(); err != nil {
		return nil, err
	}
	data, err := shipped.ReadFile("weights/" + string(v) + ".json")
	if err != nil {
		return nil, err
	}
	return Load(string(data))
}

// Load returns the DQN with the weights in a file's text.
func Load(text string) (*DQN, error) {
	file, err := dqn.Decode(text, func(state string) int { return Variant(state).Features() })
	if err != nil {
		return nil, err
	}
	return &DQN{Variant: Variant(file.State), Network: file.Network}, nil
}

// Named returns a variant of the DQN with its shipped weights, or a rule.
func Named(name string) (Policy, error) {
	var names []string
	for _, v := range variants() {
		if names = append(names, string(v)); name == string(v) {
			return Shipped(v)
		}
	}
	for _, r := range Rules() {
		if r.Name == string(EdgeOnly) { // it fails over to the cloud, so it must not pass for the label
			continue
		}
		if names = append(names, r.Name); name == r.Name {
			return r, nil
		}
	}
	return nil, fmt.Errorf("no policy is named %q; want one of %s", name, strings.Join(names, ", "))
}
