package onnx_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/pipit-fn/pipit/runtime/onnx"
)

// An autoencoder reconstructs a window of ten samples from four sensors. The
// further it misses, the less the window resembles what it was trained on.
func Example() {
	model, err := onnx.Load("testdata/mlp_ae_default.onnx")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("takes", model.Inputs()[0])

	window := make([]float32, 40)
	window[17] = 8 // a spike
	outputs, err := model.Run(onnx.Tensor{Shape: []int{1, 40}, Float32: window})
	if err != nil {
		log.Fatal(err)
	}
	var squares float32
	for i, v := range outputs[0].Float32 {
		squares += (v - window[i]) * (v - window[i])
	}
	fmt.Printf("mean squared error %.2f\n", squares/40)
	// Output:
	// takes {x [-1 40] float32}
	// mean squared error 1.63
}

func ExampleLoad_unsupported() {
	_, err := onnx.Load("testdata/conv_ae_op13.onnx")
	fmt.Println(err)
	fmt.Println(errors.Is(err, errors.ErrUnsupported))
	// Output:
	// onnx: testdata/conv_ae_op13.onnx: unsupported operators: Conv, ConvTranspose
	// true
}
