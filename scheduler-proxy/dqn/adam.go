package dqn

import "math"

// adam is the optimiser of Kingma and Ba, with their default rates and a separate decay of the weights.
type adam struct {
	mean, square         [][width]float64
	meanBias, squareBias float64
}

func newAdam(rows int) *adam {
	return &adam{make([][width]float64, rows), make([][width]float64, rows), 1, 1}
}

func (a *adam) step(params, gradient []vector, rate float64) {
	const beta1, beta2, epsilon = 0.9, 0.999, 1e-8
	const decay = 0.05  // of the weights, so that where experience is thin the priors hold
	const least = 1e-20 // keeps the moments of an unused weight out of the slow, subnormal range
	a.meanBias *= beta1
	a.squareBias *= beta2
	rate *= math.Sqrt(1-a.squareBias) / (1 - a.meanBias)
	for j := range params {
		mean, square := &a.mean[j], &a.square[j]
		for i, x := range &gradient[j] {
			g := float64(x) + least
			mean[i] = beta1*mean[i] + (1-beta1)*g
			square[i] = beta2*square[i] + (1-beta2)*g*g
			params[j][i] -= float32(rate * (mean[i]/(math.Sqrt(square[i])+epsilon) + decay*float64(params[j][i])))
		}
	}
}
