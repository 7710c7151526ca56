package onnx

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// A Model is a loaded ONNX model. It is safe for concurrent use. It needs no closing.
type Model struct {
	inputs, outputs []Port
	metadata        map[string]string

	// One of these runs it.
	program *program
	session *session
}

// Load reads the ONNX file at path, with any external data in its folder, and prepares it to run.
func Load(path string) (*Model, error) {
	data, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	m, err := parse(data, path, defaultLimits)
	if err != nil {
		return nil, fmt.Errorf("onnx: %s: %w", path, err)
	}
	return m, nil
}

// Parse is like [Load] for the contents of a file without external data. It does not retain data.
func Parse(data []byte) (*Model, error) {
	m, err := parse(data, "", defaultLimits)
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	return m, nil
}

func parse(data []byte, path string, l limits) (*Model, error) {
	proto, err := decodeFile(data, path)
	if err != nil {
		return nil, err
	}
	m, err := compile(proto, l)
	if errors.Is(err, errors.ErrUnsupported) {
		return fallBack(err, proto, data, path)
	}
	return m, err
}

func decodeFile(data []byte, path string) (*modelProto, error) {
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
	return proto, readExternal(path, proto.external)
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
	return m.RunInto(nil, inputs...)
}

// RunInto is like [Model.Run], but writes over the results of an earlier call.
// Once the model has seen inputs of these shapes, it allocates nothing:
//
//	outputs, err = model.RunInto(outputs, window)
func (m *Model) RunInto(outputs []Tensor, inputs ...Tensor) ([]Tensor, error) {
	if len(inputs) != len(m.inputs) {
		return nil, fmt.Errorf("onnx: got %d inputs, want %d", len(inputs), len(m.inputs))
	}
	for i := range m.inputs {
		if err := m.inputs[i].check(&inputs[i]); err != nil {
			return nil, fmt.Errorf("onnx: input %q: %w", m.inputs[i].Name, err)
		}
	}
	outputs = slices.Grow(outputs[:0], len(m.outputs))[:len(m.outputs)]
	var err error
	if m.session != nil {
		err = m.session.run(outputs, inputs)
	} else {
		err = m.program.run(outputs, inputs)
	}
	if err != nil {
		return nil, fmt.Errorf("onnx: %w", err)
	}
	return outputs, nil
}

var errFileTooLarge = fmt.Errorf("the model is over the limit of %d MiB", maxFileBytes>>20)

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
