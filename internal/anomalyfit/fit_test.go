package anomalyfit

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/machine"
	"github.com/pipit-fn/pipit/internal/recording"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/onnx"
)

// scorer runs a model's ONNX file on a window of rows, and returns the score over the threshold.
func scorer(t *testing.T, m *Model) func(rows [][]float64) float64 {
	graph, err := onnx.Parse(m.ONNX())
	if err != nil {
		t.Fatal(err)
	}
	return func(rows [][]float64) float64 {
		input := onnx.Tensor{Shape: []int{1, Window, len(m.Sensors)}}
		for i := range Window {
			input.Float32 = append(input.Float32, floats(rows[i%len(rows)])...)
		}
		outputs, err := graph.Run(input)
		if err != nil {
			t.Fatal(err)
		}
		return float64(outputs[0].Float32[0]) / m.Threshold
	}
}

// pump has a steady flow, a pressure that follows it, a temperature that creeps up, and a valve that never moves.
func pump(rows int) *recording.Recording {
	random := rand.New(rand.NewPCG(1, 2))
	r := &recording.Recording{Sensors: []recording.Sensor{{Name: "flow"}, {Name: "pressure"}, {Name: "temperature"}, {Name: "valve"}}}
	for row := range rows {
		flow := 30 + random.NormFloat64()
		for i, value := range []float64{flow, 2*flow + 0.1*random.NormFloat64(), 60 + 0.005*float64(row) + 0.05*random.NormFloat64(), 1000.1} {
			r.Sensors[i].Values = append(r.Sensors[i].Values, value)
		}
	}
	return r
}

func TestWhatIsAnomalous(t *testing.T) {
	r := pump(1000)
	r.Sensors[0].Values[100] = math.NaN()
	r.Sensors[0].Values[400] = 1e9 // past the rows to fit on
	m, err := Fit(r, 400)
	if err != nil {
		t.Fatal(err)
	}
	score := scorer(t, m)
	for name, c := range map[string]struct {
		row       []float64
		anomalous bool
	}{
		"as usual":                        {[]float64{30, 60, 61, 1000.1}, false},
		"flow and pressure rise together": {[]float64{30.7, 61.4, 61, 1000.1}, false},
		"they move apart by as much":      {[]float64{30.7, 58.6, 61, 1000.1}, true},
		"the drift goes on":               {[]float64{30, 60, 66, 1000.1}, false},
		"the flow drops":                  {[]float64{27, 54, 61, 1000.1}, true},
		"the valve moves":                 {[]float64{30, 60, 61, 1001}, true},
	} {
		got := score([][]float64{c.row})
		if got > 1 != c.anomalous {
			t.Errorf("%s: %.2f times the threshold", name, got)
		}
		if want := m.distance(c.row) / m.Threshold; math.Abs(got-want) > 0.01*max(want, 1) {
			t.Errorf("%s: the file gives %g and the fit %g", name, got, want)
		}
	}
}

func TestCasterFaultsAreFoundAndLittleElse(t *testing.T) {
	m, err := Fit(machine.HealthyCaster(1, 12_000), 12_000)
	if err != nil {
		t.Fatal(err)
	}
	score := scorer(t, m)
	var rows [][]float64
	var healthy, falseAlarms, steady int
	fault, found := "", map[string]bool{}
	for scan := range machine.Caster(3).Scans {
		if steady++; scan.Fault != fault {
			fault, steady = scan.Fault, 0
		}
		if rows = append(rows, scan.Values); len(rows)%Window != 0 || steady < 2*Window {
			continue
		}
		anomalous := score(rows[len(rows)-Window:]) > 1
		if fault != "" && !anomalous {
			t.Fatalf("missed %s at row %d", fault, len(rows))
		} else if found[fault] = true; fault == "" {
			if healthy++; anomalous {
				falseAlarms++
			}
		}
		if len(rows) > 20_000 {
			break
		}
	}
	if len(found) != 4 || falseAlarms*500 > healthy {
		t.Errorf("saw %v, with %d false verdicts in %d healthy windows", found, falseAlarms, healthy)
	}
}

func TestALargeOffsetHidesNoFault(t *testing.T) {
	r := pump(400)
	r.Sensors = r.Sensors[:1]
	for row := range r.Sensors[0].Values {
		r.Sensors[0].Values[row] += 1e6
	}
	m, err := Fit(r, 400)
	if err != nil {
		t.Fatal(err)
	}
	score := scorer(t, m)
	if usual, step := score([][]float64{{1e6 + 30}}), score([][]float64{{1e6 + 33}}); usual > 1 || step < 1 || m.Notes != nil {
		t.Errorf("%.2f and, after a step, %.2f times the threshold; notes %q", usual, step, m.Notes)
	}
}

func TestDoubtsAreNoted(t *testing.T) {
	r := pump(400)
	r.Sensors[0].Values[7] = -9999
	for row := range r.Sensors[1].Values {
		r.Sensors[1].Values[row] += 1e9
	}
	m, err := Fit(r, 400)
	if err != nil {
		t.Fatal(err)
	}
	if len(m.Notes) != 2 || !strings.Contains(m.Notes[0], `"flow" has -9999 in data row 7`) || !strings.Contains(m.Notes[1], `"pressure" varies by`) {
		t.Errorf("notes: %q", m.Notes)
	}
}

func TestRefusals(t *testing.T) {
	_, err := Fit(pump(30), 400)
	testkit.WantError(t, err, "30 rows are too few")
	r := pump(400)
	for row := 0; row < 400; row += 5 {
		r.Sensors[2].Values[row] = math.NaN()
	}
	_, err = Fit(r, 400)
	testkit.WantError(t, err, `most in the column "temperature"`)
	r.Sensors[1].Values[7] = -3.4e38
	_, err = Fit(r, 400)
	testkit.WantError(t, err, `"pressure" has -3.4e+38 in data row 7`)
}
