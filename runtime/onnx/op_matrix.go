package onnx

import (
	"slices"

	"github.com/pipit-fn/pipit/runtime/onnx/internal/simd"
)

func matMul(n *node) {
	n.returns(n.alike(numbers, 2), func(c *call) *value { return c.matMul(c.in[0], c.in[1]) })
}

// denseProduct is that of an m×k matrix and n columns of one with k rows of the given length.
func (c *call) denseProduct(m, k, n, length int) *simd.Product {
	return simd.NewProduct(m, n, c.consecutive(k, length).starts)
}

func (c *call) matMul(a, b *value) *value {
	left, right := a.Shape, b.Shape
	require(len(left) > 0 && len(right) > 0, "cannot multiply shapes %v and %v", a.Shape, b.Shape)
	if len(left) == 1 {
		left = []int{1, left[0]}
	}
	if len(right) == 1 {
		right = []int{right[0], 1}
	}
	m, k, n := left[len(left)-2], left[len(left)-1], right[len(right)-1]
	require(k == right[len(right)-2], "cannot multiply shapes %v and %v", a.Shape, b.Shape)
	left, right = left[:len(left)-2], right[:len(right)-2]
	batch := broadcast(left, right)
	shape := slices.Clone(batch)
	if a.rank() > 1 {
		shape = append(shape, m)
	}
	if b.rank() > 1 {
		shape = append(shape, n)
	}
	y := c.newValue(a.typ, shape, a.fixed && b.fixed)
	c.charge(y.size(), k)
	if len(right) == 0 { // one tall product
		m, left, batch = m*product(left), nil, nil
	}
	p := products{c.denseProduct(m, k, n, n), c.offsets(batch, stretched(left, batch)), c.offsets(batch, stretched(right, batch)), m, k, n}
	c.do(y, pick(y.typ, multiplier(p, (*simd.Product).Add), multiplier(p, simd.AddProduct[float64]), multiplier(p, simd.AddProduct[int64]), nil)(y, a, b))
	return y
}

// products is a batch of them, with the matrices that each takes.
type products struct {
	*simd.Product
	left, right []int32
	m, k, n     int
}

func multiplier[T number](p products, addProduct func(p *simd.Product, c, a, b []T)) func(y, a, b *value) func() {
	return func(y, a, b *value) func() {
		ys, as, bs := elements[T](y), elements[T](a), elements[T](b)
		return func() {
			clear(ys)
			for i, left := range p.left {
				addProduct(p.Product, ys[i*p.m*p.n:], as[int(left)*p.m*p.k:], bs[int(p.right[i])*p.k*p.n:])
			}
		}
	}
}

func gemm(n *node) {
	typ, alpha, beta := n.alike(floats, 2, 2), n.float("alpha", 1), n.float("beta", 1)
	for i, name := range []string{"transA", "transB"} {
		if n.flag(name, false) {
			n.prepare(i, func(c *call, v *value) *value { return c.transpose(v, 1, 0) })
		}
	}
	n.returns(typ, func(c *call) *value {
		require(c.in[0].rank() == 2 && c.in[1].rank() == 2, "cannot multiply shapes %v and %v", c.in[0].Shape, c.in[1].Shape)
		y, bias := c.scale(c.matMul(c.in[0], c.in[1]), alpha), c.optional(2)
		if bias == nil || beta == 0 {
			return y
		}
		require(slices.Equal(broadcast(bias.Shape, y.Shape), y.Shape), "a bias of shape %v does not fit %v", bias.Shape, y.Shape)
		return add(c, y, c.scale(bias, beta))
	})
}

func (c *call) scale(x *value, factor float64) *value {
	if factor == 1 {
		return x
	}
	return multiply(c, x, scalar(x.typ, factor))
}
