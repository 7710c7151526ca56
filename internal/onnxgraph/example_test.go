package onnxgraph_test

import (
	"fmt"
	"log"

	"github.com/pipit-fn/pipit/internal/onnxgraph"
	"github.com/pipit-fn/pipit/runtime/onnx"
)

// A linear model of two features, written and then run on a batch of two.
func Example() {
	g := onnxgraph.New("linear")
	x := g.Input("x", -1, 2)
	weights := g.Floats("weights", []float32{2, -1}, 2, 1)
	bias := g.Floats("bias", []float32{0.5}, 1)
	g.Output("y", g.Op("Gemm", []onnxgraph.Value{x, weights, bias}), -1, 1)

	model, err := onnx.Parse(g.Bytes())
	if err != nil {
		log.Fatal(err)
	}
	outputs, err := model.Run(onnx.Tensor{Shape: []int{2, 2}, Float32: []float32{3, 1, 0, 4}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outputs[0].Float32)
	// Output: [5.5 -3.5]
}
