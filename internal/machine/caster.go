package machine

import (
	"math"
	"math/rand/v2"
	"time"

	"github.com/pipit-fn/pipit/internal/recording"
)

const casterPeriod = 50 * time.Millisecond

// faultCycle is the time after which the faults come again.
const faultCycle = time.Minute

// casterSensors have the means of the casting line in Scherer's thesis. The noise is our own.
var casterSensors = []struct {
	Sensor
	mean, noise float64
}{
	{Sensor{"CastingSpeed", "castingSpeed", ""}, 2, 0.02},
	{Sensor{"MetalTemperature", "metalTemperature", "KEL"}, 923.15, 1.5},
	{Sensor{"WaterTemperature", "waterTemperature", "KEL"}, 294.15, 0.3},
	{Sensor{"WaterFlow", "waterFlow", ""}, 9, 0.1},
}

// fault moves each sensor, by an amount in its own unit, from a time in each cycle. A halt cures it.
type fault struct {
	name         string
	from, length time.Duration
	shift        [4]float64
}

// The first comes early, for whoever is watching.
var faults = []fault{
	{"blocked cooling line", 2500 * time.Millisecond, 3 * time.Second, [4]float64{0, 6, 2.5, -1.5}},
	{"overheated melt, which lasts", 12500 * time.Millisecond, 15 * time.Second, [4]float64{0, 20, 1, 0}},
	{"sticking strand", 42500 * time.Millisecond, 3 * time.Second, [4]float64{-0.25, -4, 0, 0}},
}

// Caster returns the casting line: four sensors at 20 Hz, with a fault now and then.
func Caster(seed uint64) Machine { return caster(seed, faultAt) }

func faultAt(elapsed time.Duration) fault {
	for _, f := range faults {
		if since := elapsed%faultCycle - f.from; since >= 0 && since < f.length {
			return f
		}
	}
	return fault{}
}

func caster(seed uint64, faultAt func(time.Duration) fault) Machine {
	full := casterSensors[0].mean
	m := Machine{Entity: "urn:ngsi-ld:Machine:caster-1", Period: casterPeriod, Drive: &Drive{full: full, speed: full}}
	for _, s := range casterSensors {
		m.Sensors = append(m.Sensors, s.Sensor)
	}
	m.Scans = func(yield func(Scan) bool) {
		random := rand.New(rand.NewPCG(seed, 0))
		var noise, shift [4]float64
		var cured fault
		pace := 1.0
		for elapsed := time.Duration(0); ; elapsed += casterPeriod {
			f := faultAt(elapsed)
			share, halted, news := m.Drive.advance(casterPeriod)
			if halted || f == (fault{}) {
				cured = f
			}
			if f == cured {
				f = fault{}
			}
			pace += (share - pace) / 3
			scan := Scan{Values: make([]float64, len(casterSensors)), Fault: f.name, News: news}
			for i, s := range casterSensors {
				noise[i] = 0.6*noise[i] + 0.8*random.NormFloat64() // correlated in time, of unit variance
				shift[i] += (f.shift[i] - shift[i]) / 3            // a fault takes a few scans to come and go
				value := s.mean + s.noise*noise[i] + shift[i]
				if i == 0 {
					value *= pace
				}
				scan.Values[i] = math.Round(1e3*value) / 1e3 // a sensor has a resolution, so now and then it repeats a value
			}
			if !yield(scan) {
				return
			}
		}
	}
	return m
}

// HealthyCaster records the casting line without faults, to train on.
func HealthyCaster(seed uint64, rows int) *recording.Recording {
	m, r := caster(seed, func(time.Duration) fault { return fault{} }), new(recording.Recording)
	for _, s := range m.Sensors {
		r.Sensors = append(r.Sensors, recording.Sensor{Name: s.Attribute})
	}
	for scan := range m.Scans {
		if r.Rows() == rows {
			break
		}
		for i, value := range scan.Values {
			r.Sensors[i].Values = append(r.Sensors[i].Values, value)
		}
	}
	return r
}
