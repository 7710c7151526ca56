package shape

import (
	"encoding/hex"
	"math"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const badSensor ngsild.Quality = 0x808C0000

func TestSingleValuesLeaveAtOnceAndAreRepeated(t *testing.T) {
	plan := twoSensors()
	plan.Heartbeat = time.Second
	b := newBench(plan)
	b.report(uaclient.Report{At: ms(0), Changes: []change{reads(0, -9000, 1), reads(1, -5, 1)}})
	b.expect(t, "#1 0..0 1 1")
	b.report(uaclient.Report{At: ms(50), Changes: []change{reads(0, 20, 2), reads(0, 40, 3), reads(1, 20, 2)}})
	b.expect(t, "#2 20..20 2 2, #3 40..40 3 2")
	b.report(uaclient.Report{At: ms(1000)})
	b.expect(t, "")
	b.report(uaclient.Report{At: ms(1050)})
	b.expect(t, "#4 1050..1050 3 2")
}

func TestDeadbandIsMeasuredFromTheLastValueKept(t *testing.T) {
	b := newBench(Plan{Step: 10 * time.Millisecond, Slots: 8, Sensors: []Sensor{{Sampling: 10 * time.Millisecond, Scale: 10, Deadband: 2}}})
	for i, raw := range []float64{0.1, 0.2, 0.3, 0.4, 0.3, 0.3, 0.3, 0.2} {
		ch := reads(0, 10*i, raw)
		if i == 5 {
			ch.Quality = badSensor
		}
		b.report(uaclient.Report{At: ms(10 * i), Changes: []change{ch}})
	}
	b.expect(t, "#1 -5..75 11144?33")
}

func TestScaling(t *testing.T) {
	for _, c := range []struct {
		sensor   Sensor
		in, want ngsild.Sample
	}{
		{Sensor{Scale: 0.1}, ngsild.Sample{Value: 3}, ngsild.Sample{Value: 0.3}},
		{Sensor{Scale: 1, Offset: 273.15}, ngsild.Sample{Value: -273.1}, ngsild.Sample{Value: 0.05}},
		{Sensor{Scale: 1e-12}, ngsild.Sample{Value: 2}, ngsild.Sample{Value: 2e-12}},
		{Sensor{Scale: 1}, ngsild.Sample{Value: 1 << 63, JSON: "9223372036854775809"}, ngsild.Sample{Value: 1 << 63, JSON: "9223372036854775809"}},
		{Sensor{Scale: 2}, ngsild.Sample{Value: math.NaN(), JSON: "[1,-2.5e-1,null]"}, ngsild.Sample{JSON: "[2,-0.5,null]"}},
		{Sensor{Scale: 2}, ngsild.Sample{Value: math.NaN(), JSON: `["lot 7"]`}, ngsild.Sample{JSON: `["lot 7"]`}},
	} {
		got := c.in
		if c.sensor.scale(&got); got.JSON != c.want.JSON || !math.IsNaN(c.in.Value) && got.Value != c.want.Value {
			t.Errorf("%+v of %+v is %+v, want %+v", c.sensor, c.in, got, c.want)
		}
	}
}

func TestAggregatesWeighByTime(t *testing.T) {
	w := ngsild.Window{Start: ms(0), End: ms(40), Slots: 4, Held: &ngsild.Sample{Time: ms(-500), Value: 1}, Samples: []ngsild.Sample{{Time: ms(30), Value: 5}}}
	for a, want := range map[Aggregate]float64{Last: 5, Mean: 2, Min: 1, Max: 5, RMS: math.Sqrt(7), StdDev: math.Sqrt(3), Count: 1} {
		if got := a.Of(w); math.Abs(got.Value-want) > 1e-12 || got.Quality != 0 || !got.Time.Equal(w.End) {
			t.Errorf("%s is %+v, want %g", a, got, want)
		}
	}
	w.Held.Quality = badSensor
	if got := Mean.Of(w); got.Value != 5 || got.Quality != partlyBad {
		t.Errorf("after a failure the mean is %+v", got)
	}
	w.Samples = nil
	if got := Max.Of(w); got.Quality != badSensor {
		t.Errorf("of a failed sensor the maximum is %+v", got)
	}
	w.Held = &ngsild.Sample{Value: math.NaN(), JSON: `"open"`}
	if got := Mean.Of(w); got.Quality != notANumber {
		t.Errorf("of text the mean is %+v", got)
	}
}

// The snapshot is a stored format: this one must always open.
func TestVersionOneSnapshot(t *testing.T) {
	stored, _ := hex.DecodeString("f0a2b9cec68ba606a08dbbcec68ba606a08dbbcec68ba606ffffddf2dfffdfdc010000029f8d06003ff000000000000000020000400000000000000000029f8d06003ff000000000000000020000400000000000000000")
	b := newBench(twoSensors())
	for size := range stored {
		if b.Restore(stored[:size]) == nil {
			t.Fatalf("its first %d bytes are taken for all", size)
		}
	}
	if err := b.Restore(stored); err != nil {
		t.Fatal(err)
	}
	b.Add(uaclient.Report{At: ms(70), Changes: both(70, 3)})
	b.expect(t, "#1 35..75 1223 1223")
}
