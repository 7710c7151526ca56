package onnx

import (
	"fmt"
	"slices"
)

// A node is what an operator sees of the graph while it is compiled. It notes
// what the operator asks for and refuses the rest: an attribute that was
// ignored would give wrong results with no sign of it. Only the first error is
// kept, so operators need not check each call.
type node struct {
	opset      int64
	inputs     []DataType       // zero where an optional input is omitted
	attributes []attributeProto // those not yet asked for
	outputs    []DataType
	arity      int // how many inputs the operator knows of
	err        error
}

func (n *node) fail(err error) {
	if n.err == nil {
		n.err = err
	}
}

// has reports whether the optional input i is given.
func (n *node) has(i int) bool {
	n.arity = max(n.arity, i+1)
	return i < len(n.inputs) && n.inputs[i] != 0
}

// input returns the type of the required input i.
func (n *node) input(i int) DataType {
	if !n.has(i) {
		n.fail(fmt.Errorf("input %d is missing", i))
		return 0
	}
	return n.inputs[i]
}

// require checks that input i is given and has the type want.
func (n *node) require(i int, want DataType) {
	if got := n.input(i); got != want {
		n.fail(unsupported("data type %s for input %d, want %s", got, i, want))
	}
}

// optional is like require for an input that may be omitted, and reports
// whether it is given.
func (n *node) optional(i int, want DataType) bool {
	if n.has(i) {
		n.require(i, want)
	}
	return n.has(i)
}

// returns declares the types of the node's outputs.
func (n *node) returns(types ...DataType) {
	n.outputs = types
}

// attribute takes the named attribute from the node, if it has one.
func (n *node) attribute(name string, kind attributeKind) (attributeProto, bool) {
	i := slices.IndexFunc(n.attributes, func(a attributeProto) bool { return a.name == name })
	if i < 0 {
		return attributeProto{}, false
	}
	a := n.attributes[i]
	n.attributes = slices.Delete(n.attributes, i, i+1)
	if a.kind != kind {
		n.fail(fmt.Errorf("attribute %q has the wrong type", name))
	}
	return a, true
}

func (n *node) integer(name string, fallback int64) int64 {
	if a, ok := n.attribute(name, kindInt); ok {
		return single(a.ints)
	}
	return fallback
}

func (n *node) float(name string, fallback float32) float32 {
	if a, ok := n.attribute(name, kindFloat); ok {
		return single(a.floats)
	}
	return fallback
}

func (n *node) flag(name string, fallback bool) bool {
	a, ok := n.attribute(name, kindInt)
	if !ok {
		return fallback
	}
	v := single(a.ints)
	if v != 0 && v != 1 {
		n.fail(unsupported("value %d of attribute %q, want 0 or 1", v, name))
	}
	return v == 1
}

func (n *node) integers(name string) []int64 {
	a, _ := n.attribute(name, kindInts)
	return a.ints
}

func (n *node) floats(name string) []float32 {
	a, _ := n.attribute(name, kindFloats)
	return a.floats
}

// single returns the value of an attribute that holds one number.
func single[T element](values []T) T {
	if len(values) == 0 {
		return 0
	}
	return values[len(values)-1]
}

// finish returns the node's first error, or names what the operator left unread.
func (n *node) finish(outputs int) error {
	switch {
	case n.err != nil:
		return n.err
	case len(n.attributes) > 0:
		return unsupported("attribute %q in opset %d", n.attributes[0].name, n.opset)
	case len(n.inputs) > n.arity:
		return fmt.Errorf("got %d inputs, want at most %d in opset %d", len(n.inputs), n.arity, n.opset)
	case outputs != len(n.outputs):
		return fmt.Errorf("got %d outputs, want %d", outputs, len(n.outputs))
	}
	return nil
}
