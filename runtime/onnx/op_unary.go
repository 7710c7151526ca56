package onnx

import "math"

// unary is the operator that applies f to each element.
func unary[In, Out element](f func(In) Out) operator {
	return func(n *node) kernel {
		n.require(0, typeOf[In]())
		n.returns(typeOf[Out]())
		return func(c *call) error {
			out, err := allocate[Out](c, 0, c.in[0].Shape)
			if err != nil {
				return err
			}
			for i, x := range elements[In](c.in[0]) {
				out[i] = f(x)
			}
			return nil
		}
	}
}

func abs[T element](x T) T { return max(x, -x) }
func neg[T element](x T) T { return -x }

// relu passes NaN on, so a bad sample cannot come out as a plausible score.
func relu[T element](x T) T { return max(x, 0) }

func sqrt(x float32) float32    { return float32(math.Sqrt(float64(x))) }
func tanh(x float32) float32    { return float32(math.Tanh(float64(x))) }
func sigmoid(x float32) float32 { return float32(1 / (1 + math.Exp(-float64(x)))) }

func leakyRelu(n *node) kernel {
	alpha := n.float("alpha", 0.01)
	return unary(func(x float32) float32 {
		if x < 0 {
			return alpha * x
		}
		return x
	})(n)
}

func cast(n *node) kernel {
	to := DataType(n.integer("to", 0))
	n.fail(to.check())
	// These two matter only to 8-bit floats, which were just refused.
	n.attribute("saturate", kindInt)
	n.attribute("round_mode", kindString)
	switch {
	case n.input(0) == to:
		return identity(n)
	case to == Int64:
		return unary(func(x float32) int64 { return int64(x) })(n)
	default:
		return unary(func(x int64) float32 { return float32(x) })(n)
	}
}
