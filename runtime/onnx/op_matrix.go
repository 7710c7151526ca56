package onnx

import (
	"fmt"
	"slices"
)

// matMul multiplies as NumPy's matmul does: the last two dimensions hold the
// matrices, and any before them broadcast.
func matMul(n *node) kernel {
	n.require(0, Float32)
	n.require(1, Float32)
	n.returns(Float32)
	return func(c *call) error {
		a, b := c.in[0], c.in[1]
		rankA, rankB := len(a.Shape), len(b.Shape)
		if rankA == 0 || rankB == 0 || a.Shape[rankA-1] != b.Shape[max(rankB-2, 0)] {
			return errMultiply(a, b)
		}
		batchA, batchB := a.Shape[:max(rankA-2, 0)], b.Shape[:max(rankB-2, 0)]
		var buf perAxis
		batch, err := broadcast(&buf, batchA, batchB)
		if err != nil {
			return errMultiply(a, b)
		}
		// A vector counts as one row on the left or one column on the right,
		// and that dimension is left out of the result.
		shape, rows, inner, cols := batch, 1, a.Shape[rankA-1], 1
		if rankA > 1 {
			rows = a.Shape[rankA-2]
			shape = append(shape, rows)
		}
		if rankB > 1 {
			cols = b.Shape[rankB-1]
			shape = append(shape, cols)
		}
		out, err := allocate[float32](c, 0, shape)
		if err != nil {
			return err
		}
		atA, atB := stretched(batchA, batch), stretched(batchB, batch)
		for ; len(out) > 0; out = out[rows*cols:] {
			multiply(out,
				matrix{data: a.Float32[atA.next()*rows*inner:], rows: rows, cols: inner},
				matrix{data: b.Float32[atB.next()*inner*cols:], rows: inner, cols: cols})
		}
		return nil
	}
}

// gemm computes alpha*A*B + beta*C, which is how PyTorch exports a dense layer.
func gemm(n *node) kernel {
	n.require(0, Float32)
	n.require(1, Float32)
	n.returns(Float32)
	alpha, beta := n.float("alpha", 1), n.float("beta", 1)
	transA, transB := n.flag("transA", false), n.flag("transB", false)
	biased := n.optional(2, Float32) && beta != 0
	return func(c *call) error {
		a, okA := asMatrix(c.in[0], transA)
		b, okB := asMatrix(c.in[1], transB)
		if !okA || !okB || a.cols != b.rows {
			return errMultiply(c.in[0], c.in[1])
		}
		shape := []int{a.rows, b.cols}
		out, err := allocate[float32](c, 0, shape)
		if err != nil {
			return err
		}
		multiply(out, a, b)
		if alpha != 1 {
			for i := range out {
				out[i] *= alpha
			}
		}
		if biased {
			return addBias(out, shape, beta, c.in[2])
		}
		return nil
	}
}

// addBias adds beta*bias to out. The bias may stretch, but out may not.
func addBias(out []float32, shape []int, beta float32, bias *Tensor) error {
	var buf perAxis
	if both, err := broadcast(&buf, shape, bias.Shape); err != nil || !slices.Equal(both, shape) {
		return fmt.Errorf("a bias of shape %s does not fit %s", formatShape(bias.Shape), formatShape(shape))
	}
	at := stretched(bias.Shape, shape)
	for i := range out {
		out[i] += beta * bias.Float32[at.next()]
	}
	return nil
}

func errMultiply(a, b *Tensor) error {
	return fmt.Errorf("cannot multiply shapes %s and %s", formatShape(a.Shape), formatShape(b.Shape))
}
