package onnx

import "github.com/pipit-fn/pipit/runtime/onnx/internal/simd"

// pool merges what each tap sees, for all channels at once.
func (c *call) pool(x *value, w window, out []int, padding float64, merge func(z, x, y []float32)) *value {
	s := c.stage(x, w, out, padding)
	y := c.tensor(x.typ, x.Shape[0], x.Shape[1], s.plane)
	c.charge(y.size(), len(s.taps))
	if y.size() > 0 {
		ys := y.Float32[:y.size()-s.plane+s.span]
		c.do(y, func() {
			copy(ys, s.Float32)
			for _, tap := range s.taps[1:] {
				merge(ys, ys, s.Float32[tap:])
			}
		})
	}
	return c.compact(s, y, x.Shape[0], x.Shape[1], s.plane)
}

func maxPool(n *node) {
	n.ignore("storage_order") // of the indices
	w, ceil := n.window(), n.flag("ceil_mode", false)
	n.returns(n.input(0, singles), func(c *call) *value {
		w := w.over(c.in[0], w.kernel)
		return c.pool(c.in[0], w, w.positions(c.in[0].Shape[2:], ceil), -infinity, simd.Max)
	})
}

func averagePool(n *node) {
	w, ceil, countPads := n.window(), n.flag("ceil_mode", false), n.flag("count_include_pad", false)
	// Before opset 19, ONNX Runtime also counts what ceil_mode adds beyond the pads.
	countAll := countPads && n.opset < 19
	n.returns(n.input(0, singles), func(c *call) *value {
		x := c.in[0]
		w := w.over(x, w.kernel)
		out, counts := w.positions(x.Shape[2:], ceil), scalar(x.typ, 1)
		if countAll {
			return divide(c, c.pool(x, w, out, 0, simd.Add), scalar(x.typ, float64(product(w.kernel))))
		}
		for axis, dim := range x.Shape[2:] {
			before, taps := w.pads[axis], table[float32](c, out[axis])
			if countPads {
				before, dim = 0, dim+before+w.pads[axis+len(out)]
			}
			for i := range taps {
				_, count := inside(i*w.strides[axis]-before, w.dilations[axis], w.kernel[axis], dim)
				taps[i] = float32(max(count, 1))
			}
			counts = multiply(c, counts.unsqueezed(-1), vector(x.typ, taps))
		}
		return divide(c, c.pool(x, w, out, 0, simd.Add), counts)
	})
}

func globalPool(f reducer) operator {
	return func(n *node) {
		n.returns(n.input(0, floats), func(c *call) *value { return c.reduce(f, c.in[0], axesFrom(2, c.in[0].rank()), true) })
	}
}

func lrn(n *node) {
	alpha, beta, bias, size := n.float("alpha", 1e-4), n.float("beta", 0.75), n.float("bias", 1), n.integer("size", 0)
	require(size > 0 && size <= 1<<20, "size %d is out of range", size)
	n.returns(n.input(0, singles), func(c *call) *value {
		x, channels := c.in[0], c.in[0].channels()
		squares := multiply(c, x, x).reshaped(x.Shape[0], 1, channels, product(x.Shape[2:]))
		w := window{pads: []int{(size - 1) / 2, 0, size / 2, 0}}.over(squares, []int{size, 1})
		sums := c.pool(squares, w, w.positions(squares.Shape[2:], false), 0, simd.Add).reshaped(x.Shape...)
		return divide(c, x, power(c, add(c, c.scale(sums, alpha/float64(size)), scalar(x.typ, bias)), scalar(x.typ, beta)))
	})
}
