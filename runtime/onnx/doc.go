// Package onnx runs ONNX models in pure Go, so that a function which uses one
// still builds without cgo and ships as a single binary.
//
// Load a model once, when the function starts, and share it: [Model.Run] is
// safe for concurrent use and keeps nothing from one call to the next.
//
// # What it runs
//
// Dense networks and simple statistics over float32 and int64 tensors, in
// opsets 9 to 26:
//
//   - arithmetic: Add, Sub, Mul, Div, Pow, Sqrt, Abs, Neg
//   - layers: MatMul, Gemm, Relu, LeakyRelu, Sigmoid, Tanh
//   - reductions: ReduceMean, ReduceSum, ReduceMax
//   - values and shapes: Constant, Identity, Cast, Reshape, Flatten, Transpose
//   - from ai.onnx.ml: Scaler
//
// A model that needs any other operator, attribute or data type, or that keeps
// its weights in a second file, is refused when it is loaded. The error names
// what is lacking and matches [errors.ErrUnsupported].
//
// # Limits
//
// A model file may be up to 256 MiB, a tensor may have up to 8 dimensions, and
// the tensors that one call computes may total 256 MiB. Going past a limit is
// an error. Running time is not limited.
package onnx
