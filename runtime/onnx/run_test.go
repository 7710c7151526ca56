package onnx_test

import (
	"slices"
	"testing"

	"github.com/pipit-fn/pipit/runtime/onnx"
)

func TestRunRefusesInputs(t *testing.T) {
	m, good, result := loadExported(t, "mlp_ae_op13")
	for want, inputs := range map[string]args{
		"got 0 inputs, want 1":                        nil,
		`input "x": got shape [1 39], want [-1 40]`:   {zeros(1, 39)},
		"got shape [40], want [-1 40]":                {zeros(40)},
		"got 40 elements, want 80 for shape [2 40]":   {floats(dims{2, 40}, good.Float32...)},
		"shape [-1 40] has a negative dimension":      {floats(dims{-1, 40}, good.Float32...)},
		"shape [1073741824 40] is over the limit":     {floats(dims{1 << 30, 40})},
		"elements of another type, want only float32": {ints(dims{1, 40}, make([]int64, 40)...)},
	} {
		_, err := m.Run(inputs...)
		checkError(t, err, want)
	}
	checkRun(t, m, result, good)
}

func TestRunKeepsPortsInOrder(t *testing.T) {
	m := mustParse(t, modelFile(13,
		input("b", onnx.Int64), input("a", onnx.Int64),
		graphNode("Sub", []string{"a", "b"}, "difference"),
		output("difference", onnx.Int64), output("b", onnx.Int64)))
	got, err := m.Run(list(1), list(10))
	if err != nil || len(got) != 2 || got[0].Int64[0] != 9 || got[1].Int64[0] != 1 {
		t.Errorf("got %v, %v, want 9 and 1", got, err)
	}
}

func TestRunSkipsAnOmittedInput(t *testing.T) {
	m := mustParse(t, passThrough(input("a", onnx.Float32), graphNode("Gemm", []string{"a", "a", ""}, "x")))
	checkRun(t, m, floats(dims{1, 1}, 9), floats(dims{1, 1}, 3))
}

func TestResultsBelongToTheCaller(t *testing.T) {
	for name, source := range map[string]pb{
		"a reused buffer": graphNode("Abs", []string{"a"}, "x"),
		"the input":       graphNode("Identity", []string{"a"}, "x"),
		"a weight":        initializer("x", tensorFields(vector(1, 2))),
	} {
		t.Run(name, func(t *testing.T) {
			m, in := mustParse(t, passThrough(input("a", onnx.Float32), source)), vector(1, 2)
			first, err := m.Run(in)
			if err != nil {
				t.Fatal(err)
			}
			first[0].Shape[0], first[0].Float32[0] = 7, 7
			checkRun(t, m, vector(1, 2), in)
			if first[0].Shape[0] != 7 || first[0].Float32[0] != 7 {
				t.Errorf("a later run changed the result to %v", first[0])
			}
		})
	}
}

func TestRunLimitsTotalMemory(t *testing.T) {
	// Each tensor is within the limits; together they are not.
	m := mustParse(t, passThrough(
		initializer("a", tensorFields(zeros(8192, 0))), initializer("b", tensorFields(zeros(0, 8192))),
		input("in", onnx.Float32), graphNode("Neg", []string{"in"}, "small"),
		graphNode("MatMul", []string{"a", "b"}, "x")))
	_, err := m.Run(signed)
	checkError(t, err, "node 1 (MatMul): needs more than the limit of 256 MiB")
}

func TestRunTakesAnyShapeWhereNoneIsDeclared(t *testing.T) {
	m := mustParse(t, passThrough(input("x", onnx.Float32)))
	checkRun(t, m, cube, cube)
	_, err := m.Run(floats(slices.Repeat(dims{1}, 9), 1))
	checkError(t, err, "9 dimensions are over the limit of 8")
}
