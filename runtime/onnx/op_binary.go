package onnx

import (
	"errors"
	"math"
	"slices"
)

// binaryOp is the operator that applies f to pairs of elements, broadcasting
// its inputs against each other.
func binaryOp[A, B element](f func(A, B) A) operator {
	return func(n *node) kernel {
		n.require(0, typeOf[A]())
		n.require(1, typeOf[B]())
		n.returns(typeOf[A]())
		return func(c *call) error {
			var buf perAxis
			shape, err := broadcast(&buf, c.in[0].Shape, c.in[1].Shape)
			if err != nil {
				return err
			}
			out, err := allocate[A](c, 0, shape)
			if err != nil {
				return err
			}
			a, b := elements[A](c.in[0]), elements[B](c.in[1])
			// Nothing is stretched when a bias meets a batch of one, the usual case.
			if len(a) == len(out) && len(b) == len(out) {
				for i := range out {
					out[i] = f(a[i], b[i])
				}
				return nil
			}
			atA, atB := stretched(c.in[0].Shape, shape), stretched(c.in[1].Shape, shape)
			for i := range out {
				out[i] = f(a[atA.next()], b[atB.next()])
			}
			return nil
		}
	}
}

func add[T element](a, b T) T { return a + b }
func sub[T element](a, b T) T { return a - b }
func mul[T element](a, b T) T { return a * b }
func div[T element](a, b T) T { return a / b }

// integerDiv turns a zero divisor, on which Go would panic, into an error.
func integerDiv(n *node) kernel {
	divide := binaryOp(div[int64])(n)
	return func(c *call) error {
		if slices.Contains(c.in[1].Int64, 0) {
			return errors.New("integer division by zero")
		}
		return divide(c)
	}
}

// pow is the one arithmetic operator whose inputs may differ in type.
func pow(n *node) kernel {
	if n.input(1) == Int64 {
		return byType(binaryOp(power[float32, int64]), binaryOp(power[int64, int64]))(n)
	}
	return byType(binaryOp(power[float32, float32]), binaryOp(power[int64, float32]))(n)
}

func power[A, B element](base A, exponent B) A {
	if exponent == 2 { // squared errors are common, and math.Pow is slow
		return base * base
	}
	return A(math.Pow(float64(base), float64(exponent)))
}
