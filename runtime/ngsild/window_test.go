package ngsild_test

import (
	"encoding/json"
	"math"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// storedWindow is format version 1, which every later release must read.
const storedWindow = `{"version":1,"epoch":"e","seq":3,"start":"2026-03-04T08:00:00Z","end":"2026-03-04T08:00:00.2Z","slots":4,` +
	`"held":{"value":1,"time":-25000,"quality":0},"values":[2,3,4],"times":[50000,60000,175000],"quality":[0,0,0]}`

func TestWindowHoldsValuesBetweenChanges(t *testing.T) {
	var w ngsild.Window
	if err := json.Unmarshal([]byte(storedWindow), &w); err != nil {
		t.Fatal(err)
	}
	var got []float64
	for _, s := range w.Resample() {
		got = append(got, s.Value)
	}
	if want := []float64{1, 3, 3, 4}; !cmp.Equal(got, want) {
		t.Errorf("Resample = %v, want %v", got, want)
	}
	if written, _ := json.Marshal(w); string(written) != storedWindow {
		t.Errorf("written as %s", written)
	}
	w.Held = nil
	if first := w.Resample()[0]; first.Quality != ngsild.NoData || first.Usable() {
		t.Errorf("before the first report: %+v", first)
	}
}

func TestWindowSurvivesSixDecimals(t *testing.T) {
	numbers := regexp.MustCompile(`[\[,:]-?[0-9]+(\.[0-9]+(e-[0-9]+)?|e-[0-9]+)`)
	round := func(text string) string {
		value, _ := strconv.ParseFloat(text[1:], 64)
		return text[:1] + strconv.FormatFloat(value, 'f', 6, 64)
	}
	random := rand.New(rand.NewPCG(1, 2))
	special := []float64{0, 1e-7, 0.0270779, 923.15, math.NaN(), math.Inf(-1), math.MaxFloat64, 5e-324}
	start := time.Date(2026, 3, 4, 8, 0, 0, 0, time.UTC)
	for range 500 {
		sample := func(i int) ngsild.Sample {
			value := random.NormFloat64() * math.Pow(10, float64(random.IntN(24)-12))
			if random.IntN(2) == 0 {
				value = special[random.IntN(len(special))]
			}
			return ngsild.Sample{Time: start.Add(time.Duration(i) * time.Microsecond), Value: value, Quality: ngsild.Quality(random.Uint32())}
		}
		held := sample(-1)
		want := ngsild.Window{Stamp: ngsild.Stamp{Epoch: "e", Seq: 1}, Start: start, End: start.Add(time.Second), Slots: 10, Held: &held}
		for i := range random.IntN(4) {
			want.Samples = append(want.Samples, sample(i))
		}
		text, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		var got ngsild.Window
		if err := json.Unmarshal([]byte(numbers.ReplaceAllStringFunc(string(text), round)), &got); err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		if diff := cmp.Diff(want, got, cmpopts.EquateNaNs(), cmpopts.EquateEmpty()); diff != "" {
			t.Fatalf("%s\n%s", text, diff)
		}
	}
}

func TestWindowOfOneSampleReducedToAScalar(t *testing.T) {
	text := strings.NewReplacer("[2,3,4]", "2", "[50000,60000,175000]", "50000", "[0,0,0]", "0").Replace(storedWindow)
	var w ngsild.Window
	if err := json.Unmarshal([]byte(text), &w); err != nil || len(w.Samples) != 1 || w.Last().Value != 2 {
		t.Errorf("got %+v, %v", w, err)
	}
}

func TestMalformedWindows(t *testing.T) {
	for _, c := range []struct{ from, to, cause string }{
		{storedWindow, "71.25", "want a window"},
		{`"version":1`, `"version":2`, "format version 2"},
		{`"slots":4`, `"slots":4000000000`, "slots"},
		{`00.2Z`, `00Z`, "does not end after"},
		{`[2,3,4]`, `[2,3]`, "2 values, 3 times"},
		{`[2,3,4]`, `[2,null,4]`, "has a null"},
		{`[0,0,0]`, `[0,null,0]`, "has a null"},
		{`"value":1`, `"value":null`, "held sample has no value"},
		{`"slots"`, `"exact":"1 2","slots"`, "2 exact"},
	} {
		wantError(t, json.Unmarshal([]byte(strings.Replace(storedWindow, c.from, c.to, 1)), new(ngsild.Window)), c.cause)
	}
}
