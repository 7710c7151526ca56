package onnx

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
)

// A Model is a loaded ONNX model. It is safe for concurrent use.
type Model struct {
	inputs, outputs []Port
	metadata        map[string]string
	program         program
	frames          sync.Pool // of *frame, so that warm calls allocate only their results
}

// A Port describes one input or output of a model.
type Port struct {
	Name string
	// Shape has -1 for a dynamic dimension, such as the batch, and is nil if
	// the model declares no shape. Exporters get the shapes of outputs wrong,
	// so for those rely on the Tensor that Run returns.
	Shape []int
	Type  DataType
}

// Load reads the ONNX file at path and prepares it to run.
func Load(path string) (*Model, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	m, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("onnx: %s: %w", path, err)
	}
	return m, nil
}

// Parse is like [Load] for a file's contents. It does not retain data.
func Parse(data []byte) (*Model, error) {
	m, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	return m, nil
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // nothing was written
	if info, err := f.Stat(); err == nil && info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s: %w", path, errFileTooLarge)
	}
	// A pipe reports no size. The extra byte lets parse see that it overran.
	return io.ReadAll(io.LimitReader(f, maxFileBytes+1))
}

var errFileTooLarge = fmt.Errorf("the model is over the limit of %d MiB", maxFileBytes>>20)

func parse(data []byte) (*Model, error) {
	switch {
	case len(data) == 0:
		return nil, errors.New("the model is empty")
	case len(data) > maxFileBytes:
		return nil, errFileTooLarge
	}
	proto, err := decodeModel(data)
	if err != nil {
		return nil, err
	}
	return compile(proto)
}

// Inputs describes the tensors that [Model.Run] takes, in order.
func (m *Model) Inputs() []Port { return clonePorts(m.inputs) }

// Outputs describes the tensors that [Model.Run] returns, in order.
func (m *Model) Outputs() []Port { return clonePorts(m.outputs) }

// Metadata returns the value stored under key in the model's metadata_props,
// and whether there is one.
func (m *Model) Metadata(key string) (string, bool) {
	value, ok := m.metadata[key]
	return value, ok
}

// Run computes the model's outputs from one tensor for each of its inputs. It
// does not modify the inputs, and the results belong to the caller.
func (m *Model) Run(inputs ...Tensor) ([]Tensor, error) {
	if len(inputs) != len(m.inputs) {
		return nil, fmt.Errorf("onnx: got %d inputs, want %d", len(inputs), len(m.inputs))
	}
	for i, port := range m.inputs {
		if err := port.check(inputs[i]); err != nil {
			return nil, fmt.Errorf("onnx: input %q: %w", port.Name, err)
		}
	}
	f, ok := m.frames.Get().(*frame)
	if !ok {
		f = newFrame(&m.program)
	}
	outputs, err := f.run(inputs)
	if f.reusable() {
		m.frames.Put(f)
	}
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	return outputs, nil
}

// check reports why t cannot be fed to the port. Kernels rely on it: they take
// a tensor's length to agree with its shape.
func (p Port) check(t Tensor) error {
	fits := func(want, got int) bool { return want == got || want == -1 }
	if p.Shape != nil && !slices.EqualFunc(p.Shape, t.Shape, fits) {
		return fmt.Errorf("got shape %s, want %s", formatShape(t.Shape), formatShape(p.Shape))
	}
	return checkElements(p.Type, &t)
}

func clonePorts(ports []Port) []Port {
	ports = slices.Clone(ports)
	for i := range ports {
		ports[i].Shape = slices.Clone(ports[i].Shape)
	}
	return ports
}
