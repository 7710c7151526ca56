// Package anomalyfit trains the anomaly function's models, and writes them as standard ONNX.
//
// A model scores a window by the Mahalanobis distance of its sensors' means from
// those seen in training, scaled so that about 1 is usual. A sensor that wanders
// slowly has not shown its full range in a short recording, so it is given more
// room, in proportion to how much more its level varies than its steps explain.
package anomalyfit

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/internal/onnxgraph"
	"github.com/pipit-fn/pipit/internal/recording"
)

const (
	// Window is the number of rows that a model scores at once.
	Window = 10
	// minWindows is the least number of complete, overlapping windows to learn from.
	minWindows = 4 * Window
	// maxSensors bounds the fit, whose time grows with the cube.
	maxSensors = 512
	// The threshold is this margin over the 99th percentile of the training scores.
	margin = 1.5
	// ridge keeps sensors that moved as one in training from making the fit singular.
	ridge = 0.05
)

// Model is a fitted model.
type Model struct {
	anomaly.Metadata
	// Notes says what in the recording weakens the model, for the caller to show.
	Notes []string
	mean  []float64
	// whiten has a row for each sensor; a window's mean, less mean, times it has unit variance.
	whiten [][]float64
}

// Fit learns what is normal from the first rows of a recording, or from all if it has fewer.
func Fit(r *recording.Recording, rows int) (*Model, error) {
	n := len(r.Sensors)
	if n > maxSensors {
		return nil, fmt.Errorf("%d sensors are more than the %d that a model can take", n, maxSensors)
	}
	rows = min(rows, r.Rows())
	means, err := windowMeans(r, rows)
	if err != nil {
		return nil, err
	}
	complete := slices.DeleteFunc(slices.Clone(means), func(m []float64) bool { return m == nil })

	m := &Model{Metadata: anomaly.Metadata{Version: anomaly.MetadataVersion, Sensors: r.Attributes()}}
	var covariance [][]float64
	m.mean, covariance = moments(complete)
	for i, mean := range m.mean {
		variance := covariance[i][i]
		floor := max(resolution*math.Abs(mean), 1e-9)
		if math.Sqrt(variance) <= 1e-12*math.Abs(mean) { // it never moved, so its noise is unknown
			floor = max(floor, 1e-5*math.Abs(mean))
		}
		covariance[i][i] += variance*(max(wander(means, i, variance)-1, 0)+ridge) + floor*floor
	}
	m.whiten = whitener(covariance)
	for _, sensor := range r.Sensors {
		if note := doubt(sensor.Name, sensor.Values[:rows]); note != "" {
			m.Notes = append(m.Notes, note)
		}
	}

	scores := make([]float64, len(complete))
	for i, mean := range complete {
		scores[i] = m.distance(mean)
	}
	slices.Sort(scores)
	m.Threshold = math.Round(1e3*margin*max(scores[len(scores)*99/100], 1)) / 1e3
	return m, nil
}

// windowMeans returns the sensors' means over each window, and nil for one with a blank.
func windowMeans(r *recording.Recording, rows int) ([][]float64, error) {
	means := make([][]float64, max(0, rows-Window+1))
	blanks, complete := make([]int, len(r.Sensors)), 0
	for start := range means {
		mean := make([]float64, len(r.Sensors))
		for i, sensor := range r.Sensors {
			for row, value := range sensor.Values[start : start+Window] {
				if math.Abs(value) > 1e18 { // its square must fit a float32
					return nil, fmt.Errorf("the column %q has %g in data row %d, which is too large to be a reading", sensor.Name, value, start+row)
				}
				mean[i] += value
			}
			if mean[i] /= Window; math.IsNaN(mean[i]) {
				blanks[i]++
			}
		}
		if !slices.ContainsFunc(mean, math.IsNaN) {
			means[start] = mean
			complete++
		}
	}
	switch worst := slices.Index(blanks, slices.Max(blanks)); {
	case len(means) < minWindows:
		return nil, fmt.Errorf("%d rows are too few to train on; at least %d are needed", rows, minWindows+Window-1)
	case complete < minWindows:
		return nil, fmt.Errorf("the first %d rows have too many blanks to train on, most in the column %q; fill it, or leave it out with --ignore", rows, r.Sensors[worst].Name)
	}
	return means, nil
}

// wander is a sensor's variance over half that of its change from one window to
// the next: about 1 for noise around a fixed level, and large for a slow drift.
func wander(means [][]float64, sensor int, variance float64) float64 {
	var squares, count float64
	for i := Window; i < len(means); i++ {
		if before, after := means[i-Window], means[i]; before != nil && after != nil {
			step := after[sensor] - before[sensor]
			squares, count = squares+step*step, count+1
		}
	}
	if squares == 0 {
		return 1
	}
	return variance / (squares / count / 2)
}

func (m *Model) distance(mean []float64) float64 {
	var squares float64
	for j := range mean {
		var z float64
		for i := range j + 1 {
			z += (mean[i] - m.mean[i]) * m.whiten[i][j]
		}
		squares += z * z
	}
	return math.Sqrt(squares / float64(len(mean)))
}

// ONNX returns the model's file: from windows [N, Window, sensors] to score [N, 1].
func (m *Model) ONNX() []byte {
	type values = []onnxgraph.Value
	n := len(m.Sensors)
	g := onnxgraph.New("pipit-anomaly")
	// The level is taken off before the mean, which would lose a small change in float32.
	v := g.Op("Sub", values{g.Input("windows", -1, Window, n), g.Floats("mean", floats(m.mean), n)})
	v = g.Op("ReduceMean", values{v}, onnxgraph.IntList("axes", 1), onnxgraph.Int("keepdims", 0))
	v = g.Op("MatMul", values{v, g.Floats("whiten", floats(slices.Concat(m.whiten...)), n, n)})
	v = g.Op("ReduceMean", values{g.Op("Mul", values{v, v})}, onnxgraph.IntList("axes", 1))
	g.Output("score", g.Op("Sqrt", values{v}), -1, 1)
	metadata, _ := json.Marshal(m.Metadata) // the threshold is finite
	g.SetMetadata(anomaly.MetadataKey, string(metadata))
	return g.Bytes()
}

func floats(values []float64) []float32 {
	out := make([]float32, len(values))
	for i, value := range values {
		out[i] = float32(value)
	}
	return out
}
