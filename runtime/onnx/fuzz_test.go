package onnx_test

import (
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/runtime/onnx"
)

// FuzzModel checks that no file can make loading or running panic, and that
// whatever runs returns tensors that agree with their shapes and types.
func FuzzModel(f *testing.F) {
	for _, tc := range operatorCases {
		f.Add(oneNode(strings.Fields(tc.name)[0], tc.opset, tc.in, typeOf(tc.want), tc.attrs...))
	}
	for _, tc := range misfitCases {
		f.Add(oneNode(strings.Fields(tc.name)[0], 13, tc.in, typeOf(tc.in[0]), tc.attrs...))
	}
	f.Add(readTestdata(f, "sk_scaler_mlp.onnx"))
	f.Add(readTestdata(f, "mlp_ae_op13.onnx"))

	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := onnx.Parse(data)
		if err != nil {
			return
		}
		var inputs []onnx.Tensor
		for _, port := range m.Inputs() {
			inputs = append(inputs, smallInput(t, port))
		}
		outputs, err := m.Run(inputs...)
		if err != nil {
			return
		}
		for i, port := range m.Outputs() {
			got := outputs[i]
			if n := size(got.Shape); len(got.Float32)+len(got.Int64) != n || n > 0 && typeOf(got) != port.Type {
				t.Errorf("output %v is %v", port, got)
			}
		}
	})
}

func smallInput(t *testing.T, port onnx.Port) onnx.Tensor {
	t.Helper()
	for i, dim := range port.Shape {
		if dim == -1 {
			port.Shape[i] = 2
		}
	}
	if size(port.Shape) > 1<<12 {
		t.Skip("too slow to run")
	}
	if port.Type == onnx.Int64 {
		return ints(port.Shape, make([]int64, size(port.Shape))...)
	}
	return zeros(port.Shape...)
}
