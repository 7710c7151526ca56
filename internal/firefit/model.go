package firefit

import (
	"encoding/json"

	"github.com/pipit-fn/pipit/functions/wildfire/classifier"
	"github.com/pipit-fn/pipit/internal/onnxgraph"
)

// Model is a trained classifier.
type Model struct {
	Settings
	weights []float64
	bias    float64
}

// Settings are what training chooses for itself.
type Settings struct {
	// Roots is how often the square root of the histogram is taken.
	Roots int `json:"roots"`
	// Ridge is the penalty on the weights.
	Ridge float64 `json:"ridge"`
}

func (m *Model) logit(h *histogram) float64 { return m.bias + dot(m.weights, h.features(m.Roots)) }

// creditKey is the metadata entry that credits the photos' authors.
const creditKey = "credit"

// ONNX returns a standard file that takes one picture, [1, 3, side, side] from 0 to 1,
// and returns the probability of fire. The histogram is part of its graph.
func (m *Model) ONNX(credit string) []byte {
	g := onnxgraph.New("wildfire")
	op := func(name string, inputs ...onnxgraph.Value) onnxgraph.Value { return g.Op(name, inputs) }
	scalar := func(name string, v float32) onnxgraph.Value { return g.Floats(name, []float32{v}) }
	const n = side * side
	pixels := op("Reshape", g.Input("image", 1, 3, side, side), g.Ints("channels", 3, n))
	centres, one := make([]float32, levels), scalar("one", 1)
	for i := range centres {
		centres[i] = float32(i)
	}
	along := g.Floats("levels", centres, levels, 1)
	var shares [3]onnxgraph.Value // [levels, n]: each pixel's share in each level of a channel
	for channel, name := range []string{"red", "green", "blue"} {
		pick := make([]float32, 3)
		pick[channel] = levels - 1
		shares[channel] = op("Relu", op("Sub", one, op("Abs", op("Sub", op("MatMul", g.Floats(name, pick, 1, 3), pixels), along))))
	}
	pairs := op("Mul", op("Reshape", shares[0], g.Ints("rows", levels, 1, n)), shares[1])
	counts := g.Op("Gemm", []onnxgraph.Value{op("Reshape", pairs, g.Ints("pairs", levels*levels, n)), shares[2]}, onnxgraph.Int("transB", 1))
	x := op("Add", op("Div", op("Reshape", counts, g.Ints("bins", 1, bins)), scalar("pixels", n)), scalar("floor", floor))
	for range m.Roots {
		x = op("Sqrt", x)
	}
	weights := make([]float32, bins)
	for i, w := range m.weights {
		weights[i] = float32(w)
	}
	logit := op("Add", op("MatMul", x, g.Floats("weights", weights, bins, 1)), scalar("bias", float32(m.bias)))
	g.Output("fire", op("Sigmoid", logit), 1, 1)

	metadata, _ := json.Marshal(classifier.Metadata{ // it has nothing that cannot be encoded
		Version: classifier.MetadataVersion, Range: 1, Scores: "probabilities", Threshold: 0.5, NeedsFlame: true,
	})
	g.SetMetadata(classifier.MetadataKey, string(metadata))
	if credit != "" {
		g.SetMetadata(creditKey, credit)
	}
	return g.Bytes()
}
