// Package onnxgraph writes standard ONNX files, so that Pipit's trainers need
// no Python and their models run in any ONNX runtime.
//
// Files use opset 13, and the same calls always give the same bytes: a model
// can be committed and a test can check that training reproduces it.
//
// A graph's structure comes from code, not from data, so a mistake in it, such
// as a name used twice, panics at the call that made it. Operators and their
// attributes are written as given and checked by whatever loads the file.
package onnxgraph

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
)

// A Graph is a model under construction. It is not safe for concurrent use.
type Graph struct {
	name     string
	names    map[string]bool
	metadata map[string]string

	nodes, initializers, inputs, outputs []message
}

// A Value is a tensor in a Graph. The zero Value stands for an optional
// operator input that is left out.
type Value struct{ name string }

// An Attribute is a fixed setting of an operator.
type Attribute struct{ encoded message }

// New returns an empty graph.
func New(name string) *Graph {
	return &Graph{name: name, names: map[string]bool{}, metadata: map[string]string{}}
}

// Input declares a float32 input. A dimension of -1 is the dynamic batch, "N".
func (g *Graph) Input(name string, shape ...int) Value {
	g.inputs = append(g.inputs, port(name, shape))
	return g.define(name)
}

// Floats stores a float32 constant, given in row-major order. With no shape it
// is a scalar. Floats panics if data does not fill the shape exactly.
func (g *Graph) Floats(name string, data []float32, shape ...int) Value {
	size := 1
	for _, dim := range shape {
		size *= dim
	}
	if size != len(data) || slices.ContainsFunc(shape, func(dim int) bool { return dim < 0 }) {
		panic(fmt.Sprintf("onnxgraph: %q has %d values, which do not fit shape %v", name, len(data), shape))
	}
	var raw []byte
	for _, v := range data {
		raw = binary.LittleEndian.AppendUint32(raw, math.Float32bits(v))
	}
	g.initializers = append(g.initializers, tensor(name, elemFloat32, shape, raw))
	return g.define(name)
}

// Ints stores a one-dimensional int64 constant, the form in which operators
// take shapes and axes.
func (g *Graph) Ints(name string, data ...int64) Value {
	var raw []byte
	for _, v := range data {
		raw = binary.LittleEndian.AppendUint64(raw, uint64(v))
	}
	g.initializers = append(g.initializers, tensor(name, elemInt64, []int{len(data)}, raw))
	return g.define(name)
}

// Op applies an operator of the default domain and returns its one result.
func (g *Graph) Op(opType string, inputs []Value, attrs ...Attribute) Value {
	// The slash keeps generated names apart from those a caller would choose.
	return g.apply(opType, inputs, fmt.Sprintf("/%s_%d", opType, len(g.nodes)), attrs)
}

// Output declares v, which must be float32, as a result of the model. A
// dimension of -1 is the dynamic batch, "N".
func (g *Graph) Output(name string, v Value, shape ...int) {
	// ONNX knows an output only by its value's name, and v already has one.
	g.apply("Identity", []Value{v}, name, nil)
	g.outputs = append(g.outputs, port(name, shape))
}

// SetMetadata stores a value in the model's metadata_props, replacing any
// earlier one under the same key.
func (g *Graph) SetMetadata(key, value string) {
	g.metadata[key] = value
}

// Bytes returns the ONNX file. The graph can still be added to afterwards.
func (g *Graph) Bytes() []byte {
	graph := message{}.
		each(graphNode, g.nodes).
		text(graphName, g.name).
		each(graphInitializer, g.initializers).
		each(graphInput, g.inputs).
		each(graphOutput, g.outputs)
	model := message{}.
		number(modelIRVersion, irVersion).
		text(modelProducer, "pipit").
		bytes(modelGraph, graph)
	for _, key := range slices.Sorted(maps.Keys(g.metadata)) {
		model = model.bytes(modelMetadata, message{}.text(entryKey, key).text(entryValue, g.metadata[key]))
	}
	// Protobuf cannot tell that a file was cut between two fields. No runtime
	// loads a model without its opset, so with that last a truncated file is
	// refused rather than loaded without its metadata.
	return model.bytes(modelOpset, message{}.number(opsetVersion, opset))
}

// Int returns an attribute that holds one integer.
func Int(name string, v int64) Attribute {
	return Attribute{attribute(name, kindInt).number(attributeInt, v)}
}

// IntList returns an attribute that holds a list of integers.
func IntList(name string, v ...int64) Attribute {
	m := attribute(name, kindInts)
	for _, n := range v {
		m = m.number(attributeInts, n)
	}
	return Attribute{m}
}

func (g *Graph) apply(opType string, inputs []Value, output string, attrs []Attribute) Value {
	var node message
	for _, in := range inputs {
		node = node.text(nodeInput, in.name)
	}
	node = node.text(nodeOutput, output).text(nodeOpType, opType)
	for _, a := range attrs {
		node = node.bytes(nodeAttribute, a.encoded)
	}
	g.nodes = append(g.nodes, node)
	return g.define(output)
}

func (g *Graph) define(name string) Value {
	if name == "" || g.names[name] {
		panic(fmt.Sprintf("onnxgraph: the name %q is empty or already taken", name))
	}
	g.names[name] = true
	return Value{name}
}
