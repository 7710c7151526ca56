package dqn

import "math"

// addGradient adds to g the gradient of half the squared distance from the
// option's value to target, and returns that distance.
func (n *Network) addGradient(g *Network, s State, option int, target float32) float32 {
	c, own := n.summarize(s), n.own(s, option)
	q, mixed := n.score(&c, &own)

	var dMixed, dOwn, dSummary vector
	n.output.back(g.output, 0, q-target, mixed[:], dMixed[:])
	for unit, d := range dMixed {
		if mixed[unit] > 0 {
			n.mixOwn.back(g.mixOwn, unit, d, own[:], dOwn[:])
			n.mixSummary.back(g.mixSummary, unit, d, c.summary[:], dSummary[:])
		}
	}
	for unit := range hidden {
		if own[unit] > 0 {
			n.encode.back(g.encode, unit, dOwn[unit], n.option(s, option), nil)
		}
		if c.summary[unit] > 0 {
			n.encode.back(g.encode, unit, dSummary[unit], n.option(s, c.source[unit]), nil)
		}
	}
	return q - target
}

// back passes the derivative d of one output to that output's weights in g, and to dIn.
func (l layer) back(g layer, output int, d float32, in, dIn []float32) {
	gradient, weights := g.row(output), l.row(output)
	for j, x := range in {
		gradient[j] += d * x
	}
	gradient[len(in)] += d
	for j := range dIn {
		dIn[j] += d * weights[j]
	}
}

// adam is the optimiser of Kingma and Ba, with their default decay rates.
type adam struct {
	mean, square         []float64
	meanBias, squareBias float64
}

func newAdam(size int) *adam {
	return &adam{make([]float64, size), make([]float64, size), 1, 1}
}

func (a *adam) step(params, gradient []float32, rate float64) {
	const beta1, beta2, epsilon = 0.9, 0.999, 1e-8
	a.meanBias *= beta1
	a.squareBias *= beta2
	for i := range params {
		g := float64(gradient[i])
		a.mean[i] = beta1*a.mean[i] + (1-beta1)*g
		a.square[i] = beta2*a.square[i] + (1-beta2)*g*g
		params[i] -= float32(rate * a.mean[i] / (1 - a.meanBias) / (math.Sqrt(a.square[i]/(1-a.squareBias)) + epsilon))
	}
}
