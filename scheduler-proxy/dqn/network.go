// Package dqn is a deep Q-network that chooses among any number of options, and its trainer.
//
// Every option is scored by the same weights, from its own features and a summary
// of all the options, so their number and order are free:
//
//	own[i]  = relu(encode(features[i]))
//	summary = the largest own[i], unit by unit
//	Q[i]    = output(relu(mixOwn(own[i]) + mixSummary(summary)))
package dqn

import (
	"math"
	"math/rand/v2"
)

const hidden = 24

type vector [hidden]float32

// State holds the features of each option, one option after another.
type State []float32

// Network is a set of weights. It is safe to use from many goroutines.
type Network struct {
	features int
	// params backs the layers, so that the optimiser and the file see one list.
	params                             []float32
	encode, mixOwn, mixSummary, output layer
}

// layer is dense: a row of weights for each output, ending in its bias.
type layer struct {
	inputs  int
	weights []float32
}

func newNetwork(features int) *Network {
	n := &Network{features: features}
	shapes := []struct {
		layer           *layer
		inputs, outputs int
	}{{&n.encode, features, hidden}, {&n.mixOwn, hidden, hidden}, {&n.mixSummary, hidden, hidden}, {&n.output, hidden, 1}}
	size := 0
	for _, s := range shapes {
		size += (s.inputs + 1) * s.outputs
	}
	n.params = make([]float32, size)
	rest := n.params
	for _, s := range shapes {
		size = (s.inputs + 1) * s.outputs
		*s.layer, rest = layer{s.inputs, rest[:size]}, rest[size:]
	}
	return n
}

func (n *Network) randomize(random *rand.Rand) {
	for _, l := range []layer{n.encode, n.mixOwn, n.mixSummary, n.output} {
		for i := range l.weights {
			l.weights[i] = float32((2*random.Float64() - 1) / math.Sqrt(float64(l.inputs)))
		}
	}
}

func (l layer) row(i int) []float32 { return l.weights[i*(l.inputs+1) : (i+1)*(l.inputs+1)] }

// apply adds the layer's outputs to out.
func (l layer) apply(in, out []float32) {
	for i := range out {
		row := l.row(i)
		sum := row[len(in)]
		for j, w := range row[:len(in)] {
			sum += w * in[j]
		}
		out[i] += sum
	}
}

func relu(v *vector) {
	for i, x := range v {
		if x < 0 {
			v[i] = 0
		}
	}
}

func (n *Network) options(s State) int { return len(s) / n.features }

func (n *Network) option(s State, i int) []float32 { return s[i*n.features : (i+1)*n.features] }

func (n *Network) own(s State, i int) (v vector) {
	n.encode.apply(n.option(s, i), v[:])
	relu(&v)
	return v
}

// shared is the part of a pass that all options share.
type shared struct {
	summary, mixed vector
	source         [hidden]int // the option that gave each unit of the summary
}

func (n *Network) summarize(s State) (c shared) {
	for i := range n.options(s) {
		for unit, x := range n.own(s, i) {
			if x > c.summary[unit] {
				c.summary[unit], c.source[unit] = x, i
			}
		}
	}
	n.mixSummary.apply(c.summary[:], c.mixed[:])
	return c
}

func (n *Network) score(c *shared, own *vector) (q float32, mixed vector) {
	mixed = c.mixed
	n.mixOwn.apply(own[:], mixed[:])
	relu(&mixed)
	var out [1]float32
	n.output.apply(mixed[:], out[:])
	return out[0], mixed
}

// Best returns the option with the highest value; of equals, the first.
func (n *Network) Best(s State) int {
	c := n.summarize(s)
	best, bestQ := 0, float32(math.Inf(-1))
	for i := range n.options(s) {
		own := n.own(s, i)
		if q, _ := n.score(&c, &own); q > bestQ {
			best, bestQ = i, q
		}
	}
	return best
}

func (n *Network) value(s State, option int) float32 {
	c, own := n.summarize(s), n.own(s, option)
	q, _ := n.score(&c, &own)
	return q
}
