package onnx

// attention is that of opset 23, without a cache of earlier keys.
func attention(n *node) {
	typ, masked, causal := n.alike(floats, 3), n.optional(3, floats|booleans), n.flag("is_causal", false)
	scale, heads, sharedHeads := n.float("scale", 0), n.integer("q_num_heads", 0), n.integer("kv_num_heads", 0)
	supports(n.float("softcap", 0) == 0, "attribute \"softcap\"")
	n.ignore("qk_matmul_output_mode")
	n.returns(typ, func(c *call) *value {
		q, k, v := c.byHead(c.in[0], heads), c.byHead(c.in[1], sharedHeads), c.byHead(c.in[2], sharedHeads)
		batch, heads, length, width := q.images()
		groups := max(k.Shape[1], 1)
		scores := c.matMul(q.reshaped(batch, groups, heads/groups*length, width), c.transpose(k, 0, 1, 3, 2)).reshaped(batch, heads, length, k.Shape[2])
		if scale != 0 {
			scores = c.scale(scores, scale)
		} else {
			scores = divide(c, scores, c.apply(sqrt, scalar(typ, float64(width))))
		}
		if masked && c.in[3].typ == Bool {
			scores = c.where(c.in[3], scores, scalar(typ, -infinity))
		} else if masked {
			scores = add(c, scores, c.cast(c.in[3], typ))
		}
		if causal {
			scores = c.where(c.triangle(scores.Shape, false, 0), scores, scalar(typ, -infinity))
		}
		weights := c.normalize(scores, []int{3}, softmaxRows).reshaped(batch, groups, heads/groups*length, k.Shape[2])
		y := c.matMul(weights, v).reshaped(batch, heads, length, v.Shape[3])
		if c.in[0].rank() == 3 {
			return c.transpose(y, 0, 2, 1, 3).reshaped(batch, length, heads*v.Shape[3])
		}
		return y
	})
}

// byHead returns x as [batch, heads, steps, width].
func (c *call) byHead(x *value, heads int) *value {
	if x.rank() == 4 {
		return x
	}
	require(x.rank() == 3 && heads > 0, "cannot split shape %v into %d heads", x.Shape, heads)
	return c.transpose(x.reshaped(x.Shape[0], x.Shape[1], heads, x.Shape[2]/heads), 0, 2, 1, 3)
}
