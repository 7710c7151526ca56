package onnxgraph_test

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/onnxgraph"
	"github.com/pipit-fn/pipit/runtime/onnx"
)

var update = flag.Bool("update", false, "rewrite the golden file")

// detector uses every part of the API.
func detector() *onnxgraph.Graph {
	type in = []onnxgraph.Value
	g := onnxgraph.New("detector")
	window := g.Op("Reshape", in{g.Input("window", -1, 4), g.Ints("shape", -1, 2, 2)})
	mean := g.Op("ReduceMean", in{window}, onnxgraph.IntList("axes", -2), onnxgraph.Int("keepdims", 0))
	weights := g.Floats("weights", []float32{1, 0, 1, -2}, 2, 2)
	whitened := g.Op("Gemm", in{mean, weights, {}}, onnxgraph.Int("transB", 1))
	squares := g.Op("Pow", in{whitened, g.Floats("two", []float32{2})})
	g.Output("score", g.Op("ReduceSum", in{squares, g.Ints("sensors", 1)}), -1, 1)
	g.Output("shares", squares, -1, 2)
	g.SetMetadata("window", "2")
	g.SetMetadata("threshold", "1")
	g.SetMetadata("threshold", "9.5")
	return g
}

// The golden file has passed onnx.checker and run in ONNX Runtime. Our own
// reader is more lenient than they are, so check it again after an update.
func TestBytesMatchGoldenFile(t *testing.T) {
	const path = "testdata/detector.onnx"
	g := detector()
	if *update {
		if err := os.WriteFile(path, g.Bytes(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for range 20 { // enough for map order to show
		if got := g.Bytes(); !bytes.Equal(got, want) {
			t.Fatalf("got\n%q\nwant\n%q", got, want)
		}
	}
}

func TestModelRuns(t *testing.T) {
	m, err := onnx.Parse(detector().Bytes())
	if err != nil {
		t.Fatal(err)
	}
	got, err := m.Run(onnx.Tensor{Shape: []int{2, 4}, Float32: []float32{1, 2, 3, 4, 0, 1, 0, 1}})
	want := []onnx.Tensor{
		{Shape: []int{2, 1}, Float32: []float32{20, 4}},
		{Shape: []int{2, 2}, Float32: []float32{4, 16, 0, 4}},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v, want %v", got, err, want)
	}
	if threshold, _ := m.Metadata("threshold"); threshold != "9.5" {
		t.Errorf("got threshold %q, want the last one set, 9.5", threshold)
	}
}

func TestTruncatedFileNeverLoads(t *testing.T) {
	data := detector().Bytes()
	for n := range data {
		if _, err := onnx.Parse(data[:n]); err == nil {
			t.Fatalf("the first %d of %d bytes loaded", n, len(data))
		}
	}
}

func TestMistakesPanic(t *testing.T) {
	for want, mistake := range map[string]func(*onnxgraph.Graph){
		`"score" is empty or already taken`: func(g *onnxgraph.Graph) { g.Ints("score") },
		`"" is empty or already taken`:      func(g *onnxgraph.Graph) { g.Input("") },
		"do not fit shape [2 2]":            func(g *onnxgraph.Graph) { g.Floats("w", []float32{1}, 2, 2) },
		"do not fit shape [-1 -1]":          func(g *onnxgraph.Graph) { g.Floats("w", []float32{1}, -1, -1) },
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("got panic %s", got)
				}
			}()
			mistake(detector())
		})
	}
}
