// Command castermodel writes the anomaly function's built-in model, fitted on ten
// minutes of the simulated casting line without faults. go generate runs it.
package main

import (
	"log"
	"os"

	"github.com/pipit-fn/pipit/internal/anomalyfit"
	"github.com/pipit-fn/pipit/internal/machine"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: castermodel OUT.onnx")
	}
	const seed, rows = 1, 12_000
	model, err := anomalyfit.Fit(machine.HealthyCaster(seed, rows), rows)
	if err == nil {
		err = os.WriteFile(os.Args[1], model.ONNX(), 0o644)
	}
	if err != nil {
		log.Fatal(err)
	}
}
