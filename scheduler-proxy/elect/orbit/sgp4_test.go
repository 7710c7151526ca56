package orbit

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/testkit"
)

var epoch = time.Date(2024, time.December, 15, 12, 0, 0, 0, time.UTC)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// shared returns a file that is kept beside the repository.
func shared(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile("../../../../shared/data/orbits/" + name)
	if errors.Is(err, fs.ErrNotExist) {
		tb.Skip("needs ../shared/data/orbits/" + name)
	}
	return must(data, err)
}

func numbers(text string, n int) (row []float64) {
	for _, field := range strings.Fields(text)[:n] {
		row = append(row, must(strconv.ParseFloat(field, 64)))
	}
	return row
}

func after(el Elements, minutes float64) time.Time {
	return el.Epoch.Add(time.Duration(math.Round(minutes * float64(time.Minute))))
}

func TestValladosVectors(t *testing.T) {
	var lines []string
	for line := range strings.Lines(string(shared(t, "SGP4-VER.TLE"))) {
		if line[0] != '#' {
			lines = append(lines, line)
		}
	}
	var orbits, vectors, decays int
	var worstPosition, worstVelocity float64
	for i, table := range strings.Split(string(shared(t, "tcppver.out")), " xx")[1:] {
		one, two := lines[2*i], lines[2*i+1]
		el := must(ParseElements([]byte(one[:lineLength] + "\n" + two[:lineLength])))[0] // the made-up sets have wrong checksums
		s, err := newSatellite(el)
		if el.MeanMotion < 24*60/225.0 {
			if !errors.Is(err, errDeepSpace) {
				t.Errorf("%s: got %v, want it refused", el.Name, err)
			}
			continue
		}
		orbits++
		var last float64
		for line := range strings.Lines(table) {
			if len(strings.Fields(line)) < 7 {
				continue
			}
			row := numbers(line, 7)
			position, velocity, err := s.At(after(el, row[0]))
			dp, dv := position.minus(vector{row[1], row[2], row[3]}).length(), velocity.minus(vector{row[4], row[5], row[6]}).length()
			if err != nil || dp > 1e-6 || dv > 1e-8 {
				t.Errorf("%s after %v minutes: off by %g km and %g km/s, %v", el.Name, row[0], dp, dv, err)
			}
			last, worstPosition, worstVelocity = row[0], max(worstPosition, dp), max(worstVelocity, dv)
			vectors++
		}
		// A table ends before its stop where the reference reports an error.
		if span := numbers(two[lineLength+1:], 3); last < span[1] {
			decays++
			if _, _, err := s.At(after(el, last+span[2])); !errors.Is(err, errDecayed) {
				t.Errorf("%s after %v minutes: got %v, want it decayed", el.Name, last+span[2], err)
			}
		}
	}
	if orbits != 9 || vectors != 158 || decays != 4 {
		t.Errorf("checked %d orbits, %d vectors and %d decays", orbits, vectors, decays)
	}
	t.Logf("off by at most %.2g km and %.2g km/s", worstPosition, worstVelocity)
}

// TestOrbitsObeyGravity needs no published vectors: it integrates the pull of a
// flattened Earth from SGP4's first state, and compares after a revolution.
// The flattening moves a satellite by some 100 km in that time.
func TestOrbitsObeyGravity(t *testing.T) {
	for _, el := range []Elements{
		{Name: "circular", Inclination: 53, AscendingNode: 40, MeanAnomaly: 90, MeanMotion: 15.06},
		{Name: "polar", Inclination: 98, Perigee: 200, Eccentricity: 0.001, MeanMotion: 14.3},
		{Name: "eccentric", Inclination: 34, Perigee: 330, MeanAnomaly: 20, Eccentricity: 0.02, MeanMotion: 14},
		{Name: "retrograde", Inclination: 180, Eccentricity: 0.01, MeanMotion: 13},
	} {
		el.Epoch = epoch
		s := must(newSatellite(el))
		p, v, _ := s.At(epoch)
		const h, duration = 0.1, 100 * time.Minute
		for range int(duration.Seconds() / h) {
			v = v.plus(pull(p).times(h / 2))
			p = p.plus(v.times(h))
			v = v.plus(pull(p).times(h / 2))
		}
		if got, _, err := s.At(epoch.Add(duration)); err != nil || got.minus(p).length() > 5 {
			t.Errorf("%s: %.2f km from where gravity leads, %v", el.Name, got.minus(p).length(), err)
		}
	}
}

func TestADecayedSatelliteStaysDown(t *testing.T) {
	s := must(newSatellite(Elements{Epoch: epoch, Inclination: 53, MeanMotion: 16, Drag: 0.001}))
	fell := -1
	for day := range 3000 {
		if _, _, err := s.At(epoch.AddDate(0, 0, day)); err != nil && fell < 0 {
			fell = day
		} else if err == nil && fell >= 0 {
			t.Fatalf("it fell on day %d, and flies on day %d", fell, day)
		}
	}
	if fell < 1 {
		t.Errorf("it fell on day %d", fell)
	}
}

func TestWhatIsNoNearEarthOrbitIsRefusedByName(t *testing.T) {
	_, err := newSatellite(Elements{Name: "NAVSTAR 53", MeanMotion: 2})
	testkit.WantError(t, err, "NAVSTAR 53 has a period of 720 minutes")
	_, err = newSatellite(Elements{Name: "STILL"})
	testkit.WantError(t, err, "STILL has no orbit")
}

func TestSiderealAngle(t *testing.T) {
	// Example 3-5 of Vallado's Fundamentals of Astrodynamics and Applications.
	got := math.Mod(siderealAngle(time.Date(1992, time.August, 20, 12, 14, 0, 0, time.UTC))/degree+360, 360)
	if math.Abs(got-152.578788) > 1e-5 {
		t.Errorf("got %v degrees", got)
	}
}
