package onnx

import (
	"fmt"
	"slices"
)

// A Port describes one input or output of a model.
type Port struct {
	Name string
	// Shape has -1 for a dynamic dimension, such as the batch, and is nil if
	// the model declares no shape. Exporters get the shapes of outputs wrong,
	// so for those rely on the Tensor that Run returns.
	Shape []int
	Type  DataType
	// Classes is set for an output of ZipMap, in which scikit-learn's classifiers
	// end. That comes as a Float32 tensor with a column for each of these.
	// Integer labels are in decimal.
	Classes []string
}

// check reports why t cannot be fed to the port. Kernels rely on it: they take
// a tensor's length to agree with its shape.
func (p *Port) check(t *Tensor) error {
	fits := func(want, got int) bool { return want == got || want == -1 }
	if p.Shape != nil && !slices.EqualFunc(p.Shape, t.Shape, fits) {
		return fmt.Errorf("got shape %s, want %s", formatShape(t.Shape), formatShape(p.Shape))
	}
	return checkElements(p.Type, t)
}

func newPort(p portProto) (Port, error) {
	if p.form != formTensor {
		return Port{}, unsupported("sequence, map or other value that is not a tensor")
	}
	// Callers size their buffers by a port's shape, so it obeys the limits too.
	smallest := slices.Clone(p.shape)
	for i, dim := range smallest {
		smallest[i] = max(dim, 1)
	}
	if _, err := checkedSize(smallest); err != nil {
		return Port{}, err
	}
	return Port{Name: p.name, Shape: toInts(p.shape), Type: p.typ}, p.typ.check()
}

func classesPort(name string, classes []string) Port {
	return Port{Name: name, Shape: []int{-1, len(classes)}, Type: Float32, Classes: classes}
}

// feeds returns the inputs that a caller gives. Some exporters list the weights among them too.
func (g *graphProto) feeds() []portProto {
	weights := map[string]bool{}
	for _, t := range g.initializers {
		weights[t.name] = true
	}
	return slices.DeleteFunc(slices.Clone(g.inputs), func(p portProto) bool { return weights[p.name] })
}

func clonePorts(ports []Port) []Port {
	ports = slices.Clone(ports)
	for i := range ports {
		ports[i].Shape, ports[i].Classes = slices.Clone(ports[i].Shape), slices.Clone(ports[i].Classes)
	}
	return ports
}
