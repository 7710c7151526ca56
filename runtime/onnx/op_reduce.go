package onnx

// accumulator is a type in which elements are combined. Float32 elements are
// summed as float64, or a sum over an image would lose most of its digits.
type accumulator interface{ element | float64 }

// A reduction folds elements of type T, along some axes, in an accumulator of
// type A.
type reduction[T element, A accumulator] struct {
	axesInputSince int64 // the opset in which axes changed from attribute to input
	start          A
	fold           func(A, T) A
	average        bool
}

func reduceSum[T element, A accumulator]() operator {
	return reduction[T, A]{axesInputSince: 13, fold: accumulate[T, A]}.compile
}

func reduceMean[T element, A accumulator]() operator {
	return reduction[T, A]{axesInputSince: 18, fold: accumulate[T, A], average: true}.compile
}

func reduceMax[T element](lowest T) operator {
	return reduction[T, T]{axesInputSince: 18, start: lowest, fold: func(a, x T) T { return max(a, x) }}.compile
}

func accumulate[T element, A accumulator](sum A, x T) A { return sum + A(x) }

func (r reduction[T, A]) compile(n *node) kernel {
	n.require(0, typeOf[T]())
	n.returns(typeOf[T]())
	keepDims := n.flag("keepdims", true)
	var fixedAxes []int64
	var axesInput, emptyMeansNone bool
	if n.opset < r.axesInputSince {
		fixedAxes = n.integers("axes")
	} else {
		axesInput, emptyMeansNone = n.optional(1, Int64), n.flag("noop_with_empty_axes", false)
	}
	return func(c *call) error {
		axes, rank := fixedAxes, len(c.in[0].Shape)
		if axesInput {
			axes = c.in[1].Int64
		}
		var reduced [maxRank]bool
		for i := range rank {
			reduced[i] = len(axes) == 0 && !emptyMeansNone
		}
		for _, axis := range axes {
			i, err := resolveAxis(axis, rank)
			if err != nil {
				return err
			}
			reduced[i] = true
		}
		return r.run(c, reduced[:rank], keepDims)
	}
}

// run reads the input with the reduced axes moved last, so that the elements
// behind each result come one after another.
func (r reduction[T, A]) run(c *call, reduced []bool, keepDims bool) error {
	in := c.in[0]
	var shapeBuf, keptBuf, foldedBuf perAxis
	shape, kept, folded, count := shapeBuf[:0], keptBuf[:0], foldedBuf[:0], 1
	for axis, dim := range in.Shape {
		if !reduced[axis] {
			shape, kept = append(shape, dim), append(kept, axis)
			continue
		}
		folded, count = append(folded, axis), count*dim
		if keepDims {
			shape = append(shape, 1)
		}
	}
	out, err := allocate[T](c, 0, shape)
	if err != nil {
		return err
	}
	data, at := elements[T](in), permuted(in.Shape, append(kept, folded...))
	for i := range out {
		acc := r.start
		for range count {
			acc = r.fold(acc, data[at.next()])
		}
		// ONNX leaves the mean of nothing undefined; ONNX Runtime gives zero.
		if r.average && count > 0 {
			acc /= A(count)
		}
		out[i] = T(acc)
	}
	return nil
}
