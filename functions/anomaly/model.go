package anomaly

import (
	"encoding/json"
	"fmt"
	"math"

	"github.com/pipit-fn/pipit/runtime/onnx"
)

// Where a model keeps its [Metadata], as JSON, and the version of that format.
const (
	MetadataKey     = "pipit.anomaly"
	MetadataVersion = 1
)

// Metadata says how to use a model that takes [batch, rows, sensors] and returns a score for each in the batch.
type Metadata struct {
	Version int `json:"version"`
	// Sensors are attribute names, in the order of the input's last axis.
	Sensors   []string `json:"sensors"`
	Threshold float64  `json:"threshold"`
}

type model struct {
	Metadata
	graph *onnx.Model
	rows  int
}

func loadModel(path string) (*model, error) {
	m := new(model)
	var err error
	if path == "" {
		m.graph, err = onnx.Parse(casterModel)
	} else {
		m.graph, err = onnx.Load(path)
	}
	if err != nil {
		return nil, err
	}
	text, ok := m.graph.Metadata(MetadataKey)
	if !ok {
		return nil, fmt.Errorf("%s has no %s metadata to name its sensors and threshold; make a model with pipit anomaly train", path, MetadataKey)
	}
	if err := json.Unmarshal([]byte(text), &m.Metadata); err != nil {
		return nil, fmt.Errorf("%s: its %s metadata: %w", path, MetadataKey, err)
	}
	if m.Version != MetadataVersion {
		return nil, fmt.Errorf("%s has metadata of version %d; this release reads %d", path, m.Version, MetadataVersion)
	}
	inputs := m.graph.Inputs()
	if len(inputs) != 1 || len(inputs[0].Shape) != 3 || inputs[0].Shape[1] < 1 || len(m.Sensors) == 0 || inputs[0].Shape[2] != len(m.Sensors) {
		return nil, fmt.Errorf("%s must have one input of shape [batch, rows, %d], one column for each sensor in its metadata", path, len(m.Sensors))
	}
	m.rows = inputs[0].Shape[1]
	return m, nil
}

// score returns the highest score among stretches that cover the last fresh rows.
func (m *model) score(rows [][]float64, fresh int) (float64, error) {
	if len(rows) < m.rows {
		return 0, unknownf("the model needs %d good rows in a row and has %d so far", m.rows, len(rows))
	}
	highest := math.Inf(-1)
	input := onnx.Tensor{Shape: []int{1, m.rows, len(m.Sensors)}}
	for end := len(rows); end > len(rows)-fresh; end -= m.rows {
		input.Float32 = input.Float32[:0]
		for _, row := range rows[max(0, end-m.rows):][:m.rows] {
			for _, value := range row {
				input.Float32 = append(input.Float32, float32(value))
			}
		}
		outputs, err := m.graph.Run(input)
		if err != nil {
			return 0, err
		}
		if len(outputs) == 0 || len(outputs[0].Float32) != 1 {
			return 0, fmt.Errorf("the model must return one score for a window of shape %v", input.Shape)
		}
		highest = max(highest, float64(outputs[0].Float32[0]))
	}
	if math.IsNaN(highest) || math.IsInf(highest, 0) {
		return 0, unknownf("the model's score is %v", highest)
	}
	return highest, nil
}
