// Package anomaly scores a machine's sensor windows with an ONNX model.
//
// The setting model is the path of a model: one that pipit anomaly train wrote, or
// your own, which [Settings] describe. The file can be replaced while the function
// runs. Without it, the built-in model of the simulated casting line is used.
package anomaly

import (
	"context"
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
	Verdict Verdict `ngsi:"verdict" json:"verdict"`
	// Score is over Threshold if the verdict is Anomalous. If it is Unknown, there is a Reason instead.
	Score     *float64 `ngsi:"score" json:"score"`
	Threshold float64  `ngsi:"threshold" json:"threshold"`
	Reason    *string  `ngsi:"reason" json:"reason,omitempty"`
	// Shares has each sensor's part in the score, where that can be told. They add up to 1.
	Shares *map[string]float64 `ngsi:"shares" json:"shares,omitempty"`
	// Rows is how many rows were scored: fewer than the model's window after a gap.
	Rows *int `ngsi:"rows" json:"rows,omitempty"`
	// Model is the model's file name, an @, and the start of its SHA-256.
	Model string `ngsi:"model" json:"model"`
	// WindowStart is nil if the machine has no window of the model's sensors.
	WindowStart *time.Time `ngsi:"windowStart" json:"windowStart,omitempty"`
	WindowEnd   time.Time  `ngsi:"windowEnd" json:"windowEnd,omitzero"`
}

// Function is the function to deploy.
var Function = New()

// New returns a copy of the function that holds a model of its own.
func New() *faas.Function {
	d := new(detector)
	return faas.OnEntity(Name, d.handle, faas.ResultType(ResultType), faas.OnStart(d.start))
}

type detector struct{ models swapper }

func (d *detector) start(ctx context.Context) error {
	settings := map[string]string{}
	for _, s := range Settings() {
		settings[s.Name] = faas.Setting(ctx, s.Name)
	}
	d.models.path, d.models.setting = faas.Setting(ctx, "model"), func(name string) string { return settings[name] }
	return d.models.load(faas.Logger(ctx))
}

func (d *detector) handle(ctx context.Context, machine ngsild.Entity) (Result, error) {
	s, err := loadState(ctx)
	if err != nil {
		return Result{}, err
	}
	model := d.models.current(faas.Logger(ctx))
	windows, missing, err := readWindows(machine, model.meta.Sensors)
	if err != nil {
		return Result{}, faas.Permanent(err)
	} else if missing != "" {
		result := model.unknown("%s", missing)
		result.WindowEnd = machine.ObservedAt()
		return result, nil
	}

	w := windows[0]
	switch {
	case w.Stamp == s.Stamp && w.End.Equal(s.Last.WindowEnd): // from a second trigger; the rows before it are gone
		return s.Last, nil
	case w.Epoch == s.Stamp.Epoch && w.Seq < s.Stamp.Seq: // a late one stands alone, and is not remembered
		s = new(state)
	case !w.Start.Equal(s.Last.WindowEnd): // rows are never joined across a gap
		s.Recent = nil
	}
	columns, bad := toColumns(windows, model.meta.Sensors)
	result, err := model.Judge(&s.History, columns)
	if err != nil { // a verdict, so that whoever watches the results learns of it
		faas.Logger(ctx).Error("the model failed", "model", model.id, "error", err)
		result = model.unknown("the model failed: %v", err)
	} else if bad != "" {
		result.Reason = &bad
	}
	result.WindowStart, result.WindowEnd = &w.Start, w.End
	s.Stamp, s.Last = w.Stamp, result
	return result, nil
}
