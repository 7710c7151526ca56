package onnx_test

import (
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/runtime/onnx"
)

func readTestdata(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

type dims = []int

func floats(shape dims, data ...float32) onnx.Tensor { return onnx.Tensor{Shape: shape, Float32: data} }
func ints(shape dims, data ...int64) onnx.Tensor {
	return onnx.Tensor{Shape: shape, Int64: append([]int64{}, data...)}
}

func vector(data ...float32) onnx.Tensor { return floats(dims{len(data)}, data...) }
func list(data ...int64) onnx.Tensor     { return ints(dims{len(data)}, data...) }
func zeros(shape ...int) onnx.Tensor     { return floats(shape, make([]float32, size(shape))...) }

func size(shape dims) int {
	n := 1
	for _, dim := range shape {
		n *= dim
	}
	return n
}

// checkRun runs a model of one output. It may be called from any goroutine.
func checkRun(t *testing.T, m *onnx.Model, want onnx.Tensor, inputs ...onnx.Tensor) {
	t.Helper()
	outputs, err := m.Run(inputs...)
	if err != nil {
		t.Error(err)
		return
	}
	near := func(a, b float32) bool {
		x, y := float64(a), float64(b)
		return x == y || math.Abs(x-y) <= 1e-4 || math.IsNaN(x) && math.IsNaN(y)
	}
	got := outputs[0]
	if !slices.Equal(got.Shape, want.Shape) || !slices.Equal(got.Int64, want.Int64) ||
		!slices.EqualFunc(got.Float32, want.Float32, near) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func mustParse(t *testing.T, data []byte) *onnx.Model {
	t.Helper()
	m, err := onnx.Parse(data)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}
