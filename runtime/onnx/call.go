package onnx

import "slices"

// A call is one node's turn while a plan is recorded.
type call struct {
	*plan
	in    []*value // nil where one is omitted
	fixed bool     // all inputs are
	held  []*value // until the node ends
}

// optional returns input i, or nil.
func (c *call) optional(i int) *value {
	if i >= len(c.in) {
		return nil
	}
	return c.in[i]
}

// tensor returns a new value that depends on the node's inputs. It holds
// whatever was there before, so an action must set all its elements.
func (c *call) tensor(typ DataType, shape ...int) *value {
	return c.newValue(typ, shape, c.fixed)
}

// newValue is like tensor for a value that depends on less, and may be fixed.
func (c *call) newValue(typ DataType, shape []int, fixed bool) *value {
	size := sizeOf(shape)
	c.spend(stepCost)
	c.charge(size, elementCost)
	b := c.buffer(typ, size, fixed)
	v := &value{Tensor: b.part(0, shape), typ: typ, fixed: fixed, buffer: b}
	c.held = append(c.held, v.retain())
	return v
}

// scratch returns memory for the node's actions, which does not last from run to run.
func scratch[T element](c *call, typ DataType, size int) []T {
	return elements[T](c.newValue(typ, []int{size}, false))
}

// table returns memory that does last.
func table[T element | int32](c *call, size int) []T {
	c.spend(sizeOf([]int{size}) * 8)
	return make([]T, size)
}

// do runs an action that computes y. Unless y is fixed, each replay runs it too,
// so it must not allocate.
func (c *call) do(y *value, run func()) {
	c.spend(stepCost)
	run()
	if !y.fixed {
		c.actions = append(c.actions, action{c.label, run})
	}
}

// read returns v for a kernel whose plan depends on its elements, not only on
// its shape. A replay in which they differ is abandoned, and a new plan recorded.
func (c *call) read(v *value) *value {
	c.charge(v.size(), elementCost)
	if !v.fixed {
		c.spend(stepCost + v.size()*v.typ.bytes())
		seen := new(Tensor)
		seen.set(&v.Tensor)
		c.actions = append(c.actions, action{c.label, func() {
			if !v.equal(seen) {
				must(errStale)
			}
		}})
	}
	return v
}

// narrowed brings what this call has computed within the range of its type.
func (c *call) narrowed(v *value) *value {
	if v.typ.isNarrow() && v.buffer != nil && slices.ContainsFunc(c.held, func(h *value) bool { return h.buffer == v.buffer }) {
		c.do(v, func() { narrow(v.typ, &v.Tensor) })
	}
	return v
}
