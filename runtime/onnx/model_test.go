package onnx_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"sync"
	"testing"

	"github.com/pipit-fn/pipit/runtime/onnx"
)

// exported names the models in testdata that come from PyTorch and
// scikit-learn, each with an input and what ONNX Runtime made of it.
var exported = []string{"mlp_ae_default", "mlp_ae_op13", "mlp_ae_op13_static", "sk_scaler_mlp"}

func loadExported(tb testing.TB, name string) (m *onnx.Model, input, want onnx.Tensor) {
	tb.Helper()
	m, err := onnx.Load("testdata/" + name + ".onnx")
	if err != nil {
		tb.Fatal(err)
	}
	type tensor struct {
		Shape []int
		Data  []float32
	}
	var recorded struct {
		Input   tensor
		Outputs [1]tensor
	}
	if err := json.Unmarshal(readTestdata(tb, name+".json"), &recorded); err != nil {
		tb.Fatal(err)
	}
	in, out := recorded.Input, recorded.Outputs[0]
	return m, floats(in.Shape, in.Data...), floats(out.Shape, out.Data...)
}

// repeated stacks n copies of t along its first dimension.
func repeated(t onnx.Tensor, n int) onnx.Tensor {
	return floats(dims{n * t.Shape[0], t.Shape[1]}, slices.Repeat(t.Float32, n)...)
}

func TestExportedModelsMatchONNXRuntime(t *testing.T) {
	for _, name := range exported {
		t.Run(name, func(t *testing.T) {
			m, input, want := loadExported(t, name)
			dynamic := m.Inputs()[0].Shape[0] == -1
			var wg sync.WaitGroup
			for worker := range 8 {
				wg.Go(func() {
					// Batches of changing size and runs on other data in
					// between expose anything left over in reused buffers.
					for i := range 20 {
						batch := 1
						if dynamic {
							batch = (worker + i) % 4
						}
						checkRun(t, m, repeated(want, batch), repeated(input, batch))
						if _, err := m.Run(floats(input.Shape, slices.Repeat([]float32{9}, 40)...)); err != nil {
							t.Error(err)
						}
					}
				})
			}
			wg.Wait()
		})
	}
}

func TestPorts(t *testing.T) {
	m, _, _ := loadExported(t, "sk_scaler_mlp")
	m.Inputs()[0].Shape[1] = 7 // must not reach the model
	got := append(m.Inputs(), m.Outputs()...)
	want := []onnx.Port{
		{Name: "X", Shape: dims{-1, 40}, Type: onnx.Float32},
		{Name: "variable", Shape: dims{-1, 1}, Type: onnx.Float32},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func BenchmarkWindow(b *testing.B) {
	for _, name := range []string{"mlp_ae_default", "sk_scaler_mlp"} {
		b.Run(name, func(b *testing.B) {
			m, input, _ := loadExported(b, name)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := m.Run(input); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
