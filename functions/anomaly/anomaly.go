// Package anomaly scores a machine's sensor windows with an ONNX model.
//
// Its one setting, model, is the path of a model that pipit anomaly train wrote.
// Without it, the built-in model of the simulated casting line is used.
package anomaly

import (
	"context"
	_ "embed"
	"errors"
	"time"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// The function's name, and the type of the entities that it writes.
const (
	Name       = "anomaly"
	ResultType = "AnomalyResult"
)

// Verdict is what a window is judged to be.
type Verdict string

// The verdicts. A window with a missing, bad or non-finite sample is Unknown, never Normal.
const (
	Normal    Verdict = "normal"
	Anomalous Verdict = "anomalous"
	Unknown   Verdict = "unknown"
)

// Result is what is written to the broker for each window.
type Result struct {
	Verdict Verdict `ngsi:"verdict"`
	// Score is over Threshold if the verdict is Anomalous. If it is Unknown, there is a Reason instead.
	Score     *float64  `ngsi:"score"`
	Threshold float64   `ngsi:"threshold"`
	Reason    *string   `ngsi:"reason"`
	WindowEnd time.Time `ngsi:"windowEnd"`
}

//go:generate go run ../../internal/anomalyfit/castermodel caster.onnx
//go:embed caster.onnx
var casterModel []byte

// Function is the function to deploy.
var Function = New()

// New returns a copy of the function that holds a model of its own.
func New() *faas.Function {
	d := new(detector)
	return faas.OnEntity(Name, d.handle, faas.ResultType(ResultType), faas.OnStart(d.start))
}

type detector struct{ model *model }

func (d *detector) start(ctx context.Context) (err error) {
	d.model, err = loadModel(faas.Setting(ctx, "model"))
	return err
}

func (d *detector) handle(ctx context.Context, machine ngsild.Entity) (Result, error) {
	past, err := faas.State[history](ctx)
	if err != nil {
		return Result{}, err
	}
	result := Result{Verdict: Unknown, Threshold: d.model.Threshold, WindowEnd: machine.ObservedAt()}
	score, err := d.score(machine, past, &result.WindowEnd)
	if reason, ok := errors.AsType[unknownError](err); ok {
		result.Reason = new(reason.Error())
		return result, nil
	} else if err != nil {
		return Result{}, faas.Permanent(err)
	}
	result.Score, result.Verdict = &score, Normal
	if score > d.model.Threshold {
		result.Verdict = Anomalous
	}
	return result, nil
}

func (d *detector) score(machine ngsild.Entity, past *history, end *time.Time) (float64, error) {
	windows, err := readWindows(machine, d.model.Sensors)
	if err != nil {
		return 0, err
	}
	*end = windows[0].End
	rows, err := past.extend(windows, d.model.Sensors, d.model.rows-1)
	if err != nil {
		return 0, err
	}
	return d.model.score(rows, windows[0].Slots)
}
