package onnx

import (
	"fmt"
	"slices"
)

// perAxis has room for one number for each axis of any tensor.
type perAxis = [maxRank]int

func product(dims []int) int {
	size := 1
	for _, dim := range dims {
		size *= dim
	}
	return size
}

// toInts converts a shape that has passed checkedSize. Nil stays nil.
func toInts(dims []int64) []int {
	if dims == nil {
		return nil
	}
	shape := make([]int, len(dims))
	for i, dim := range dims {
		shape[i] = int(dim)
	}
	return shape
}

// formatShape prints a copy. Passing the shape itself to fmt would move it to
// the heap in every run, not only in those that fail.
func formatShape[D int | int64](shape []D) string {
	return fmt.Sprint(append([]D(nil), shape...))
}

// resolveAxis turns an axis that may count back from the end into an index.
func resolveAxis(axis int64, rank int) (int, error) {
	if axis < -int64(rank) || axis >= int64(rank) {
		return 0, fmt.Errorf("axis %d is out of range for %d dimensions", axis, rank)
	}
	return (int(axis) + rank) % rank, nil
}

// broadcast returns, in buf, the shape to which both a and b stretch under
// NumPy's rules.
func broadcast(buf *perAxis, a, b []int) ([]int, error) {
	long, short := a, b
	if len(long) < len(short) {
		long, short = short, long
	}
	shape := buf[:copy(buf[:], long)]
	tail := shape[len(long)-len(short):]
	for i, dim := range short {
		switch {
		case tail[i] == 1:
			tail[i] = dim
		case dim != 1 && dim != tail[i]:
			return nil, fmt.Errorf("shapes %s and %s do not broadcast", formatShape(a), formatShape(b))
		}
	}
	return shape, nil
}

// A cursor visits a tensor's elements in some other order than they are stored
// in. Broadcasting, transposing and reducing differ only in that order.
type cursor struct {
	rank                  int
	shape, strides, index perAxis
	offset                int
}

// stretched returns a cursor that reads a tensor of shape from as if it had
// been broadcast to shape to.
func stretched(from, to []int) cursor {
	c := cursor{rank: len(to)}
	copy(c.shape[:], to)
	stride := 1
	for i, dim := range slices.Backward(from) {
		if dim != 1 {
			c.strides[len(to)-len(from)+i] = stride
		}
		stride *= dim
	}
	return c
}

// permuted returns a cursor that reads a tensor with its axes in a new order.
func permuted(shape, axes []int) cursor {
	c := cursor{rank: len(axes)}
	for i, axis := range axes {
		c.shape[i], c.strides[i] = shape[axis], product(shape[axis+1:])
	}
	return c
}

// next returns the offset of the current element and moves to the one after.
func (c *cursor) next() int {
	offset := c.offset
	for axis := c.rank - 1; axis >= 0; axis-- {
		c.offset += c.strides[axis]
		if c.index[axis]++; c.index[axis] < c.shape[axis] {
			break
		}
		c.offset -= c.strides[axis] * c.shape[axis]
		c.index[axis] = 0
	}
	return offset
}
