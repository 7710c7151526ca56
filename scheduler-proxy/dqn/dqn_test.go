package dqn

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func randomCase(seed uint64, options int) (*Network, State) {
	random := rand.New(rand.NewPCG(seed, 0))
	n, s := newNetwork(3), make(State, 3*options)
	n.randomize(random)
	for i := range s {
		s[i] = random.Float32()
	}
	return n, s
}

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	n, s := randomCase(1, 4)
	gradient := newNetwork(3)
	n.addGradient(gradient, s, 2, n.value(s, 2)-1) // a distance of 1 leaves the value's own gradient
	checked := 0
	for i, want := range gradient.params {
		const h = 1.0 / 512
		at := func(delta float32) float64 {
			defer func(saved float32) { n.params[i] = saved }(n.params[i])
			n.params[i] += delta
			return float64(n.value(s, 2))
		}
		left, right := (at(0)-at(-h))/h, (at(h)-at(0))/h
		if math.Abs(left-right) > 2e-4 { // a kink lies between
			continue
		}
		if math.Abs(right-float64(want)) > 5e-4 {
			t.Errorf("weight %d: computed %g, measured %g", i, want, right)
		}
		if want != 0 {
			checked++
		}
	}
	if checked < len(n.params)/10 {
		t.Errorf("only %d of %d weights had a gradient to check", checked, len(n.params))
	}
}

func TestOrderOfOptionsDoesNotMatter(t *testing.T) {
	for options := 1; options <= 20; options++ {
		n, s := randomCase(uint64(options), options)
		rotated := slices.Concat(s[3:], s[:3])
		if got, want := (n.Best(rotated)+1)%options, n.Best(s); got != want {
			t.Errorf("of %d options, %d is best, but %d after a rotation", options, want, got)
		}
	}
}

// investment pays a point for staying put. Moving costs two, and then pays two at every step.
type investment struct{ moved float32 }

func (e *investment) Reset() State { e.moved = 0; return State{0, 0, 1, 0} }

func (e *investment) Step(option int) (float64, State) {
	reward := 1 + float64(e.moved)
	if option == 1 && e.moved == 0 {
		reward, e.moved = -2, 1
	}
	return reward, State{0, e.moved, 1, e.moved}
}

func TestLearnsToLookAheadAndRepeats(t *testing.T) {
	train := func(discount float64) (int, []byte) {
		n, err := Train(t.Context(), &investment{}, Training{Seed: 1, Features: 2, Episodes: 2000, EpisodeSteps: 4, Discount: discount, RewardScale: 0.2})
		if err != nil {
			t.Fatal(err)
		}
		data, _ := File{Network: n}.Encode()
		return n.Best(new(investment).Reset()), data
	}
	patient, weights := train(0.9)
	if hasty, _ := train(0.1); patient != 1 || hasty != 0 {
		t.Errorf("a patient learner chose %d and a hasty one %d; want 1 and 0", patient, hasty)
	}
	if _, again := train(0.9); !bytes.Equal(weights, again) {
		t.Error("the same seed gave other weights")
	}
}

func TestFile(t *testing.T) {
	n, _ := randomCase(1, 1)
	data, err := File{State: "s", Command: "train", Network: n}.Encode()
	if err != nil {
		t.Fatal(err)
	}
	if got, err := Decode(data, "s", 3); err != nil || got.Command != "train" || !slices.Equal(got.Network.params, n.params) {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, c := range [][3]string{
		{`"version":1`, `"version":2`, "format version 2"}, {`"state":"s"`, `"state":"x"`, `state "x"`},
		{`"weights":[`, `"weights":[0,`, "weights; want"}, {`]}`, ``, "not a file of weights"},
	} {
		if _, err := Decode(bytes.Replace(data, []byte(c[0]), []byte(c[1]), 1), "s", 3); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("got %v, want %q", err, c[2])
		}
	}
}
