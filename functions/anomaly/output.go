package anomaly

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/pipit-fn/pipit/runtime/onnx"
)

// fitOutput chooses the output to read, and works out what it is. It runs the model
// once, as exporters declare the shapes of outputs wrongly.
func (m *Model) fitOutput() error {
	var names []string
	for _, port := range m.graph.Outputs() {
		names = append(names, port.Name)
	}
	outputs, err := m.run(make([]float64, m.size()))
	if err != nil {
		return err
	}
	// The outlier detectors of scikit-learn return a label, 1 or -1, and scores that are then negative.
	scikit := slices.Equal(names, []string{"label", "scores"}) && len(floats(outputs[1])) == 1
	if m.meta.Output != "" {
		m.output = slices.Index(names, m.meta.Output)
	} else if scikit && m.meta.Kind != kindLabel {
		m.output = 1
	}
	if m.output < 0 || m.output >= len(names) {
		return fmt.Errorf("it has no output %q, only %q", m.meta.Output, names)
	}
	if m.shares = slices.Index(names, m.meta.Shares); m.meta.Shares != "" && (m.shares < 0 || len(floats(outputs[m.shares])) != len(m.meta.Sensors)) {
		return fmt.Errorf("it has no output %q with a share for each of %d sensors", m.meta.Shares, len(m.meta.Sensors))
	}
	if err := m.fitKind(names[m.output], outputs[m.output]); err != nil {
		return err
	}

	switch {
	case m.meta.Kind == kindLabel:
		if m.meta.Threshold != nil || m.meta.Direction != "" {
			return errors.New("a label has no threshold or direction; to use those, set output and column to a score or a probability")
		}
		if m.meta.NormalLabel == nil && scikit {
			m.meta.NormalLabel = new(1.0)
		} else if m.meta.NormalLabel == nil {
			m.meta.NormalLabel = new(0.0)
			m.notef("took the label 0 as normal and any other as anomalous; if that is wrong, set normalLabel")
		}
		m.meta.Threshold = new(0.5)
	case scikit:
		m.meta.Direction, m.meta.Threshold = cmp.Or(m.meta.Direction, lowIsAnomalous), cmp.Or(m.meta.Threshold, new(0.0))
	case m.meta.Threshold == nil:
		return fmt.Errorf("it returns a %s, and nothing says which is anomalous; set threshold", m.meta.Kind)
	}
	return nil
}

func (m *Model) fitKind(name string, output onnx.Tensor) error {
	count := len(floats(output)) + len(output.Int64)
	switch {
	case count == 0:
		return fmt.Errorf("its output %s holds no numbers; set output to one that does", name)
	case m.meta.Kind != "":
	case len(output.Int64) > 0:
		m.meta.Kind = kindLabel
	case count != m.size() || m.meta.Column != nil:
		m.meta.Kind = kindScore
	case count == 1:
		return fmt.Errorf("its output %s may be a reconstruction or a score; set kind", name)
	default:
		m.meta.Kind = kindRebuilt
	}
	if m.meta.Kind == kindRebuilt {
		if len(floats(output)) != m.size() || len(output.Shape) == 3 && len(m.shape) == 3 && min(m.meta.Window, len(m.meta.Sensors)) > 1 && !slices.Equal(output.Shape, m.shape) {
			return fmt.Errorf("its output %s, of shape %v, is no reconstruction of an input of shape %v", name, output.Shape, m.shape)
		}
		return nil
	}
	if m.meta.Column == nil && count == 1 {
		m.meta.Column = new(0)
	}
	if c := m.meta.Column; c == nil || *c < 0 || *c >= count {
		return fmt.Errorf("its output %s has %d values for an input of %d; set column to the one that is the %s, from 0", name, count, m.size(), m.meta.Kind)
	}
	return nil
}
