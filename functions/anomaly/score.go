package anomaly

import (
	"fmt"
	"math"
	"slices"

	"github.com/pipit-fn/pipit/runtime/onnx"
)

func (m *Model) run(input []float64) ([]onnx.Tensor, error) {
	if m.wide {
		return m.graph.Run(onnx.Tensor{Shape: m.shape, Float64: input})
	}
	return m.graph.Run(onnx.Tensor{Shape: m.shape, Float32: convert[float32](input)})
}

// floats returns a tensor's elements, if they are floats of any width.
func floats(t onnx.Tensor) []float64 { return append(convert[float64](t.Float32), t.Float64...) }

func hasNaN(t onnx.Tensor) bool { return slices.ContainsFunc(floats(t), math.IsNaN) }

func convert[To, From float32 | float64](from []From) []To {
	to := make([]To, len(from))
	for i, value := range from {
		to[i] = To(value)
	}
	return to
}

// score returns a score that is high if the input is anomalous, and each sensor's
// part in it if the output tells that.
func (m *Model) score(input []float64) (score float64, parts []float64, err error) {
	outputs, err := m.run(input)
	if err != nil {
		return 0, nil, err
	}
	output := outputs[m.output]
	switch values := floats(output); {
	case m.meta.Kind == kindRebuilt && len(values) == len(input):
		score, parts = m.loss(input, values)
	case m.meta.Kind != kindRebuilt && *m.meta.Column < len(values):
		score = values[*m.meta.Column]
	case m.meta.Kind != kindRebuilt && *m.meta.Column < len(output.Int64):
		score = float64(output.Int64[*m.meta.Column])
	default:
		return 0, nil, fmt.Errorf("the model's output has changed its shape to %v", output.Shape)
	}
	if m.meta.Kind == kindLabel && slices.ContainsFunc(outputs, hasNaN) {
		score = math.NaN() // a classifier then gives its first class, which is as a rule the normal one
	} else if m.meta.Kind == kindLabel && finite(score) {
		normal := score == *m.meta.NormalLabel
		if score = 1; normal {
			score = 0
		}
	}
	if m.meta.Shares != "" {
		parts = make([]float64, len(m.meta.Sensors))
		copy(parts, floats(outputs[m.shares]))
	}
	return m.signed(score), parts, nil
}

// loss returns the mean error of a reconstruction, and each sensor's part in it.
func (m *Model) loss(input, rebuilt []float64) (mean float64, parts []float64) {
	parts = make([]float64, len(m.meta.Sensors))
	for i, value := range input {
		miss := math.Abs(rebuilt[i] - value)
		if m.meta.Loss != meanAbsoluteError {
			miss *= miss
		}
		mean += miss
		parts[m.sensorAt(i)] += miss
	}
	return mean / float64(len(input)), parts
}

// signed turns one of the model's own scores into one that is high if anomalous.
func (m *Model) signed(score float64) float64 {
	if m.meta.Direction == lowIsAnomalous {
		return 0 - score // never -0
	}
	return score
}
