package docs_test

import (
	"bytes"
	"fmt"
	"image"
	"image/jpeg"
	"math/rand/v2"
	"testing"

	"github.com/pipit-fn/pipit/internal/firetest"
	"github.com/pipit-fn/pipit/internal/onnxgraph"
	"github.com/pipit-fn/pipit/internal/testkit"
)

// readersFolder has the files that the manual takes its reader to have.
func readersFolder(t *testing.T) string {
	random, recording := rand.New(rand.NewPCG(1, 2)), []byte("time,flow,heat,shift\n")
	for row := range 500 {
		recording = fmt.Appendf(recording, "2026-03-04 08:%02d:%02d,%.2f,%.2f,%d\n", row/60, row%60, 30+random.NormFloat64(), 61+0.4*random.NormFloat64(), 1+row/250)
	}
	var photo bytes.Buffer
	if err := jpeg.Encode(&photo, firetest.Forest(image.Pt(320, 240), image.Rect(100, 80, 220, 180), 10, 1), nil); err != nil {
		t.Fatal(err)
	}
	scene := firetest.Landsat(image.Pt(8, 8), 10, func(int, int) firetest.Counts { return firetest.Hot })
	sentinel := scene
	sentinel.Bands, sentinel.Sample = 13, func(_, _, band int) uint16 { return uint16(6000 + 500*band) }
	const topology = "scheduler-proxy/elect/testdata/topology.json"
	dir := t.TempDir()
	testkit.Write(t, dir, "pump.csv", string(recording), "pump.onnx", model(-1, 2), "autoencoder.onnx", model(-1, 10, 2),
		"photo.jpg", photo.String(), "tower.jpg", photo.String(), "scene.tif", string(scene.Bytes()), "sentinel.tif", string(sentinel.Bytes()),
		topology, read(t, "../"+topology), "deploy/compose/models/.keep", "")
	return dir
}

func model(shape ...int) string {
	g := onnxgraph.New("model")
	g.Output("out", g.Op("Relu", []onnxgraph.Value{g.Input("in", shape...)}), shape...)
	return string(g.Bytes())
}
