package orbit

import (
	"math"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/pipit-fn/pipit/internal/testkit"
)

const (
	lineOne = "1 90001U 24001A   24350.50000000  .00001000  00000+0 -11606-4 0  9995"
	lineTwo = "2 90001  53.0500  42.8000 0001373  72.5000  90.6000 15.06374033    15"
	named   = "PIPIT 1\n" + lineOne + "\n" + lineTwo + "\n"
)

// edited returns the set without its name and checksums, with pairs of texts replaced.
func edited(pairs ...string) string {
	return strings.NewReplacer(pairs...).Replace(lineOne[:lineLength] + "\n" + lineTwo[:lineLength] + "\n")
}

func TestElementsAreReadAsPeopleSaveThem(t *testing.T) {
	want := Elements{
		Name: "PIPIT 1", Number: 90001, Epoch: epoch, Inclination: 53.05, AscendingNode: 42.8, Perigee: 72.5,
		MeanAnomaly: 90.6, Eccentricity: 0.0001373, MeanMotion: 15.06374033, Drag: -0.11606e-4,
	}
	for form, text := range map[string]string{
		"plain":           named,
		"no last newline": strings.TrimSpace(named),
		"Space-Track":     "0 " + named,
		"Windows":         "\uFEFF" + strings.ReplaceAll(named, "\n", "\r\n"),
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(named)),
		"comments":        "# ours\n\n" + strings.ReplaceAll(named, "\n", "\n  # note\n"),
		"margins":         strings.ReplaceAll(named, "\n", "   \n\t"),
		"from a web page": strings.ReplaceAll(named, " ", "\u00a0"),
		"no checksums":    "PIPIT 1\n" + edited(),
		"more columns":    strings.TrimSpace(named) + "  0.0  1440.0",
		"joined files":    named + "\uFEFF" + named,
		"an older set":    edited("24350", "24349") + named + edited("24350", "23360"),
		"a newer set":     "PIPIT 1\n" + edited("24350", "99350") + edited(),
	} {
		if got, err := ParseElements([]byte(text)); err != nil || !slices.Equal(got, []Elements{want}) {
			t.Errorf("%s: got %+v, %v", form, got, err)
		}
	}
}

func TestEverySatelliteGetsANameOfItsOwn(t *testing.T) {
	text := edited("90001", "00005") + edited("90001", "A0001") + edited("90001", "Z9999") +
		"DEB\n" + edited("90001", "00007") + "deb\n" + edited("90001", "J0008") + "DEB-7\n" + edited("90001", "    9") +
		"1 KUNS\n" + edited()
	var names []string
	for _, el := range must(ParseElements([]byte(text))) {
		names = append(names, el.Name)
	}
	if want := []string{"5", "100001", "339999", "DEB-7-7", "deb-180008", "DEB-7-9", "1 KUNS"}; !slices.Equal(names, want) {
		t.Errorf("got %q, want %q", names, want)
	}
}

func TestElementErrorsNameTheLineAndTheCause(t *testing.T) {
	for cause, text := range map[string]string{
		"no element sets":                      "# none\n",
		`line 1: "OBJECT_NAME,EPOCH" is not`:   "OBJECT_NAME,EPOCH\nPIPIT,2024\n",
		`line 4: "PIPIT 2" is not followed`:    named + "PIPIT 2\n",
		"line 4: half of an element set":       named + lineOne,
		"line 1: half of an element set":       lineTwo + "\n" + lineOne,
		"line 3: the checksum is":              strings.Replace(named, "53.05", "54.05", 1),
		"line 1: it has 63 characters":         edited("   ", " ", "  ", " "),
		"line 2: it is for satellite 90002":    edited("2 90001", "2 90002"),
		"line 1: the catalogue number":         edited("90001", "I0001"),
		"line 1: the epoch's day":              edited("24350", "24400"),
		"line 1: the drag term":                edited("-11606-4", "0.000116"),
		"line 1: the set is fitted for SGP4-X": edited("-4 0", "-4 4"),
		"line 2: the inclination":              edited(" 53.0500", "     NaN"),
		"line 2: the ascending node":           edited("42.8", "42,8"),
		"line 2: the eccentricity":             edited("0001373", ".001373"),
		"line 1 is not UTF-8":                  "\xff" + named,
	} {
		_, err := ParseElements([]byte(text))
		testkit.WantError(t, err, cause)
	}
}

func FuzzParseElements(f *testing.F) {
	f.Add([]byte("0 " + named + "# note\r\n" + edited("90001", "A0001")))
	f.Add([]byte(edited("0001373", "9991373", "-11606-4", " 99999+9")))
	f.Fuzz(func(t *testing.T, data []byte) {
		sets, err := ParseElements(data)
		if (err == nil) == (len(sets) == 0) {
			t.Fatalf("got %d sets and %v", len(sets), err)
		}
		names := map[string]bool{"": true}
		for _, el := range sets {
			if names[strings.ToLower(el.Name)] {
				t.Fatalf("the name %q is empty or taken", el.Name)
			}
			names[strings.ToLower(el.Name)] = true
			if s, err := newSatellite(el); err == nil {
				p, v, _ := s.At(after(el, 1000))
				if sum := p.length() + v.length(); math.IsNaN(sum) || math.IsInf(sum, 0) {
					t.Fatalf("%+v is at %v, moving at %v", el, p, v)
				}
			}
		}
	})
}
