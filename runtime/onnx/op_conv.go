package onnx

import (
	"cmp"

	"github.com/pipit-fn/pipit/runtime/onnx/internal/simd"
)

func (n *node) groups() int {
	groups := n.integer("group", 1)
	require(groups > 0 && groups <= maxElements, "group %d is out of range", groups)
	return groups
}

// biased returns a batch of images in which each channel holds its bias, which is input 2.
func (c *call) biased(batch, channels, size int) *value {
	y, bias := c.tensor(c.in[0].typ, batch, channels, size), scalar(c.in[0].typ, 0)
	if given := c.optional(2); given != nil {
		bias = shaped("the bias", given, channels).reshaped(channels, 1)
	}
	c.fill(y, bias)
	return y
}

func conv(n *node) {
	w, groups := n.window(), n.groups()
	n.returns(n.alike(singles, 2, 2), func(c *call) *value {
		x, weights := c.in[0], c.in[1]
		require(x.channels() == weights.channels()*groups && weights.Shape[0]%groups == 0,
			"weights of shape %v in %d groups do not fit shape %v", weights.Shape, groups, x.Shape)
		w := w.over(x, weights.Shape[2:])
		s := c.stage(x, w, w.positions(x.Shape[2:], false), 0)
		batch, filters, depth := x.Shape[0], weights.Shape[0], weights.Shape[1]
		starts := table[int32](c, depth*len(s.taps))
		for i := range starts {
			starts[i] = int32(i/len(s.taps)*s.plane) + s.taps[i%len(s.taps)]
		}
		y, each := c.biased(batch, filters, s.span), filters/groups
		c.charge(y.size(), len(starts))
		if y.size() > 0 {
			p := simd.NewProduct(each, s.span, starts)
			c.do(y, func() {
				for i := range batch * groups {
					p.Add(y.Float32[i*each*s.span:], weights.Float32[i%groups*each*len(starts):], s.Float32[i*depth*s.plane:])
				}
			})
		}
		return c.compact(s, y, batch, filters, s.span)
	})
}

// convTranspose multiplies each pixel by every tap, and adds the products where the taps put them.
func convTranspose(n *node) {
	typ, w, groups := n.alike(singles, 2, 2), n.window(), n.groups()
	extra, asked := n.bounded("output_padding", 0), n.bounded("output_shape", 1)
	n.prepare(1, func(c *call, weights *value) *value { // to [groups, filters, kernel..., depth]
		require(weights.rank() > 2, "weights of shape %v have no kernel", weights.Shape)
		grouped := weights.reshaped(withDim(weights.Shape, 0, groups, weights.Shape[0]/groups)...)
		return c.transpose(grouped, append(otherAxes([]int{1}, grouped.rank()), 1)...)
	})
	n.returns(typ, func(c *call) *value {
		x, weights := c.in[0], c.in[1]
		w := w.over(x, weights.Shape[2:weights.rank()-1])
		batch, in, filters, depth, taps := x.Shape[0], x.Shape[2:], groups*weights.Shape[1], weights.Shape[weights.rank()-1], product(w.kernel)
		require(x.channels() == groups*depth, "the weights take %d channels, not %d", groups*depth, x.channels())
		out, pixels := w.spread(in, orRepeated(extra, len(in), 0), asked), product(in)
		products := c.matMul(weights.reshaped(groups, weights.Shape[1]*taps, depth), x.reshaped(batch, groups, depth, pixels))
		y, tapStrides := c.biased(batch, filters, sizeOf(out)), dense(w.kernel).strides
		for tap := range taps {
			shape := append([]int{batch * filters}, in...)
			from, to := dense(shape), dense(append([]int{batch * filters}, out...))
			from.start, from.strides[0] = tap*pixels, taps*pixels
			for axis, stride := range w.strides {
				offset := tap/tapStrides[axis]%w.kernel[axis]*w.dilations[axis] - w.pads[axis]
				first, count := inside(offset, stride, in[axis], out[axis])
				shape[axis+1] = count
				from.skip(axis+1, first, 1)
				to.skip(axis+1, offset+first*stride, stride)
			}
			length, cut := c.rows(shape, to, from)
			c.do(y, func() { addRows(y.Float32, products.Float32, length, cut[0], cut[1]) })
		}
		return y.reshaped(append([]int{batch, filters}, out...)...)
	})
}

// spread settles the pads of a transposed convolution, and returns the shape of its images.
func (w window) spread(in, extra, asked []int) []int {
	if len(asked) == len(in)+2 {
		asked = asked[2:]
	}
	out := orRepeated(asked, len(in), 0)
	for axis, dim := range in {
		full := (dim-1)*w.strides[axis] + extra[axis] + w.extent(axis)
		if asked == nil && !w.same() {
			out[axis] = full - w.pads[axis] - w.pads[axis+len(in)]
			continue
		}
		out[axis] = cmp.Or(out[axis], min(full, dim*w.strides[axis]))
		w.share(axis, full-out[axis])
	}
	return out
}

func addRows(y, x []float32, length int, to, from rows) {
	for r, start := range to.starts {
		i, j := int(start), int(from.starts[r])
		for range length {
			y[i] += x[j]
			i, j = i+to.step, j+from.step
		}
	}
}
