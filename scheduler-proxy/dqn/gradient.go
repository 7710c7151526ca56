package dqn

// gradient sums the derivatives of a loss by each weight of a network.
type gradient struct {
	of, sum *Network
	// The layers' weights with a row for each output, so that going back is one more dense step.
	mixOwn, mixSummary, value, advantage [width]vector
}

func newGradient(of *Network) *gradient { return &gradient{of: of, sum: blank(of.features)} }

// reset must follow each change of the network.
func (g *gradient) reset() {
	clear(g.sum.params)
	for j := range width {
		for i := range width {
			g.mixOwn[i][j], g.mixSummary[i][j] = g.of.mixOwn.rows[j][i], g.of.mixSummary.rows[j][i]
			g.value[i][j], g.advantage[i][j] = g.of.value.rows[j][i], g.of.advantage.rows[j][i]
		}
	}
}

// add adds d times the derivatives of an option's Q-value, which p has just computed.
func (g *gradient) add(p *Pass, s State, option int, d float32) {
	n := g.of
	var dShared, dSummary vector
	dChosen := d * s.Stakes[option]
	for i := range p.options {
		o := &p.options[i]
		var dMixed vector
		var dAdvantage float32
		if i == option {
			dAdvantage = dChosen
		} else if o.gap != 0 {
			continue
		}
		if o.gap == 0 {
			dAdvantage -= dChosen / p.favourites
			g.sum.value.back(n.value, &g.value, d*valueGain/p.favourites, &o.value, &o.mixed, &dMixed)
		}
		if dAdvantage != 0 {
			g.sum.advantage.back(n.advantage, &g.advantage, dAdvantage, &o.advantage, &o.mixed, &dMixed)
		}
		dMixed.gate(&o.mixed)
		g.sum.mixOwn.add(o.own[:], &dMixed)
		for unit, x := range &dMixed {
			dShared[unit] += x
		}
		var dOwn vector
		dense(&dOwn, &dOwn, dMixed[:], g.mixOwn[:], linear)
		dOwn.gate(&o.own)
		g.sum.encode.add(n.row(s, i), &dOwn)
	}

	g.sum.mixSummary.add(p.summary[:], &dShared)
	dense(&dSummary, &dSummary, dShared[:], g.mixSummary[:], linear)
	dSummary.gate(&p.summary)
	for i := range p.options { // each unit's goes to the first option that gave its maximum
		var dOwn vector
		for unit, x := range &p.options[i].own {
			if x == p.summary[unit] {
				dOwn[unit], dSummary[unit] = dSummary[unit], 0
			}
		}
		g.sum.encode.add(n.row(s, i), &dOwn)
	}
}

// add adds the derivatives of a layer's weights, given those of its outputs.
func (l layer) add(in []float32, d *vector) {
	outer(l.rows, in, d)
	for i, x := range d {
		l.bias[i] += x
	}
}

// back adds to h the derivatives of a head's weights, and to dIn those of its input.
func (h head) back(weights head, transposed *[width]vector, d float32, hidden, in, dIn *vector) {
	var dHidden vector
	for i := range width {
		h.out[i] += d * hidden[i]
		dHidden[i] = d * weights.out[i]
	}
	dHidden.gate(hidden)
	h.add(in[:], &dHidden)
	dense(dIn, dIn, dHidden[:], transposed[:], linear)
}
