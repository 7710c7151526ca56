package onnx

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// unsupportedError marks a model that may be valid but needs something this
// interpreter lacks, so that a caller can turn to another runtime.
type unsupportedError string

func (e unsupportedError) Error() string { return "unsupported " + string(e) }
func (e unsupportedError) Unwrap() error { return errors.ErrUnsupported }

func unsupported(format string, args ...any) error {
	return unsupportedError(fmt.Sprintf(format, args...))
}

// A compiler turns a graph into a program. It gives each named value a slot
// and works out its type, so that running needs neither names nor type checks.
type compiler struct {
	program
	opsets map[string]int64
	slots  map[string]int
	types  []DataType // by slot
}

func compile(proto *modelProto) (*Model, error) {
	if err := checkOperators(proto.nodes); err != nil {
		return nil, err
	}
	c := compiler{opsets: proto.opsets, slots: map[string]int{}}
	m := &Model{metadata: proto.metadata}
	for _, p := range proto.initializers {
		if err := c.addInitializer(p); err != nil {
			return nil, fmt.Errorf("initializer %q: %w", p.name, err)
		}
	}
	for _, p := range proto.inputs {
		// Some exporters list the weights among the inputs too.
		if slot, ok := c.slots[p.name]; ok && slot < len(proto.initializers) {
			continue
		}
		port, err := c.addInput(p)
		if err != nil {
			return nil, fmt.Errorf("input %q: %w", p.name, err)
		}
		m.inputs = append(m.inputs, port)
	}
	// ONNX requires nodes in dependency order, so a cycle shows up as a value
	// that is used before it is defined.
	for i, p := range proto.nodes {
		label := fmt.Sprintf("node %d (%s)", i, p.opType)
		if err := c.addNode(p, label); err != nil {
			return nil, fmt.Errorf("%s: %w", label, err)
		}
	}
	for _, p := range proto.outputs {
		port, err := c.addOutput(p)
		if err != nil {
			return nil, fmt.Errorf("output %q: %w", p.name, err)
		}
		m.outputs = append(m.outputs, port)
	}
	m.program = c.program
	return m, nil
}

// checkOperators names all missing operators at once, so that nobody reworks a
// model to avoid one only to be told of the next.
func checkOperators(nodes []nodeProto) error {
	var missing []string
	for _, n := range nodes {
		if domains[n.domain].operators[n.opType] == nil {
			missing = append(missing, strings.TrimPrefix(n.domain+"."+n.opType, defaultDomain+"."))
		}
	}
	if missing == nil {
		return nil
	}
	slices.Sort(missing)
	return unsupported("operators: %s", strings.Join(slices.Compact(missing), ", "))
}

func (c *compiler) addInitializer(p tensorProto) error {
	t, err := p.load()
	if err != nil {
		return err
	}
	slot, err := c.define(p.name, p.typ)
	if err != nil {
		return err
	}
	c.values[slot] = t
	return nil
}

func (c *compiler) addInput(p portProto) (Port, error) {
	port, err := newPort(p)
	if err != nil {
		return Port{}, err
	}
	slot, err := c.define(p.name, p.typ)
	c.inputs = append(c.inputs, slot)
	return port, err
}

func (c *compiler) addOutput(p portProto) (Port, error) {
	port, err := newPort(p)
	if err != nil {
		return Port{}, err
	}
	slot, err := c.lookup(p.name)
	if err != nil {
		return Port{}, err
	}
	if c.types[slot] != p.typ {
		return Port{}, fmt.Errorf("declared as %s but computed as %s", p.typ, c.types[slot])
	}
	c.outputs = append(c.outputs, slot)
	return port, nil
}

func (c *compiler) addNode(p nodeProto, label string) error {
	domain := domains[p.domain]
	opset, ok := c.opsets[p.domain]
	if !ok {
		return fmt.Errorf("the model declares no opset for %s", p.domain)
	}
	if opset < domain.oldest || opset > domain.newest {
		return unsupported("opset %d of %s: export with %d to %d", opset, p.domain, domain.oldest, domain.newest)
	}

	s := step{label: label}
	n := node{opset: opset, attributes: p.attributes}
	for _, name := range p.inputs {
		if name == "" {
			s.inputs, n.inputs = append(s.inputs, omitted), append(n.inputs, 0)
			continue
		}
		slot, err := c.lookup(name)
		if err != nil {
			return err
		}
		s.inputs, n.inputs = append(s.inputs, slot), append(n.inputs, c.types[slot])
	}
	s.kernel = domain.operators[p.opType](&n)
	if err := n.finish(len(p.outputs)); err != nil {
		return err
	}
	for i, name := range p.outputs {
		slot, err := c.define(name, n.outputs[i])
		if err != nil {
			return err
		}
		s.outputs = append(s.outputs, slot)
	}
	c.steps = append(c.steps, s)
	return nil
}

func (c *compiler) define(name string, typ DataType) (slot int, err error) {
	if _, taken := c.slots[name]; taken {
		return 0, fmt.Errorf("value %q is defined twice", name)
	}
	slot = len(c.values)
	c.slots[name] = slot
	c.values = append(c.values, Tensor{})
	c.types = append(c.types, typ)
	return slot, nil
}

func (c *compiler) lookup(name string) (slot int, err error) {
	slot, ok := c.slots[name]
	if !ok {
		return 0, fmt.Errorf("value %q is used before it is defined", name)
	}
	return slot, nil
}

func newPort(p portProto) (Port, error) {
	if !p.isTensor {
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
