package onnx

import "math"

// An operator compiles a node to a kernel, once, when the model is loaded. It
// must ask the node for each input and attribute that it understands, since the
// rest are refused, and must declare the types of its outputs. After it has
// failed the node, whatever it returns is discarded.
type operator func(n *node) kernel

// A domain is a family of operators that ONNX versions together. A newer opset
// is refused because it may give an operator a new meaning.
type domain struct {
	oldest, newest int64
	operators      map[string]operator
}

const defaultDomain = "ai.onnx"

var domains = map[string]domain{
	// Exporters default to 11 or later, but scikit-learn's declares an opset
	// as low as 9 when a model's operators have not changed since.
	defaultDomain: {oldest: 9, newest: 26, operators: map[string]operator{
		"Abs":        byType(unary(abs[float32]), unary(abs[int64])),
		"Add":        byType(binaryOp(add[float32]), binaryOp(add[int64])),
		"Cast":       cast,
		"Constant":   constant,
		"Div":        byType(binaryOp(div[float32]), integerDiv),
		"Flatten":    flatten,
		"Gemm":       gemm,
		"Identity":   identity,
		"LeakyRelu":  leakyRelu,
		"MatMul":     matMul,
		"Mul":        byType(binaryOp(mul[float32]), binaryOp(mul[int64])),
		"Neg":        byType(unary(neg[float32]), unary(neg[int64])),
		"Pow":        pow,
		"ReduceMax":  byType(reduceMax(float32(math.Inf(-1))), reduceMax[int64](math.MinInt64)),
		"ReduceMean": byType(reduceMean[float32, float64](), reduceMean[int64, int64]()),
		"ReduceSum":  byType(reduceSum[float32, float64](), reduceSum[int64, int64]()),
		"Relu":       byType(unary(relu[float32]), unary(relu[int64])),
		"Reshape":    reshape,
		"Sigmoid":    unary(sigmoid),
		"Sqrt":       unary(sqrt),
		"Sub":        byType(binaryOp(sub[float32]), binaryOp(sub[int64])),
		"Tanh":       unary(tanh),
		"Transpose":  byType(transpose[float32], transpose[int64]),
	}},
	"ai.onnx.ml": {oldest: 1, newest: 5, operators: map[string]operator{
		"Scaler": byType(scaler[float32], scaler[int64]),
	}},
}

// byType chooses an operator by the type of the node's first input.
func byType(forFloat32, forInt64 operator) operator {
	return func(n *node) kernel {
		if n.input(0) == Int64 {
			return forInt64(n)
		}
		return forFloat32(n)
	}
}
