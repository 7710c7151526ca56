package onnx

import (
	"fmt"
	"slices"
)

func identity(n *node) kernel {
	n.returns(n.input(0))
	return func(c *call) error {
		c.view(c.in[0].Shape)
		return nil
	}
}

func flatten(n *node) kernel {
	n.returns(n.input(0))
	axis := n.integer("axis", 1)
	return func(c *call) (err error) {
		shape := c.in[0].Shape
		// The axis is a place between dimensions, so it may follow the last.
		split := len(shape)
		if axis != int64(split) {
			if split, err = resolveAxis(axis, len(shape)); err != nil {
				return err
			}
		}
		c.view([]int{product(shape[:split]), product(shape[split:])})
		return nil
	}
}

func reshape(n *node) kernel {
	n.returns(n.input(0))
	n.require(1, Int64)
	allowZero := n.opset >= 14 && n.flag("allowzero", false)
	return func(c *call) error {
		from, target := c.in[0].Shape, c.in[1].Int64
		if err := checkRank(len(target)); err != nil {
			return err
		}
		var buf perAxis
		shape := buf[:len(target)]
		if !resolveTarget(shape, target, from, allowZero) {
			return fmt.Errorf("cannot reshape %s to %s", formatShape(from), formatShape(target))
		}
		c.view(shape)
		return nil
	}
}

// resolveTarget fills in shape from Reshape's target, where one -1 stands for
// whatever is left over and, unless allowZero is set, a 0 for the input's own
// dimension. It reports whether the result has the size of from.
func resolveTarget(shape []int, target []int64, from []int, allowZero bool) bool {
	inferred := slices.Index(target, -1)
	for i, dim := range target {
		switch {
		case i == inferred:
			shape[i] = 1
		case dim < 0 || dim > maxElements:
			return false
		case dim != 0 || allowZero:
			shape[i] = int(dim)
		case i < len(from):
			shape[i] = from[i]
		default:
			return false
		}
	}
	size, err := checkedSize(shape)
	if err != nil {
		return false
	}
	if inferred < 0 {
		return size == product(from)
	}
	if size == 0 {
		return false
	}
	shape[inferred] = product(from) / size
	return product(from)%size == 0
}

func transpose[T element](n *node) kernel {
	n.require(0, typeOf[T]())
	n.returns(typeOf[T]())
	perm := n.integers("perm")
	for i, axis := range slices.Sorted(slices.Values(perm)) {
		if axis != int64(i) {
			n.fail(fmt.Errorf("attribute \"perm\" does not hold each of %d axes once", len(perm)))
			return nil
		}
	}
	order := toInts(perm)
	return func(c *call) error {
		in, axes := c.in[0], order
		if axes == nil {
			var reversed perAxis
			axes = reversed[:len(in.Shape)]
			for i := range axes {
				axes[i] = len(axes) - 1 - i
			}
		}
		if len(axes) != len(in.Shape) {
			return fmt.Errorf("cannot permute %d axes of shape %s", len(axes), formatShape(in.Shape))
		}
		at := permuted(in.Shape, axes)
		out, err := allocate[T](c, 0, at.shape[:at.rank])
		if err != nil {
			return err
		}
		data := elements[T](in)
		for i := range out {
			out[i] = data[at.next()]
		}
		return nil
	}
}
