package plot

import (
	"bytes"
	"encoding/xml"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// A drawing is what the tests read back from a file.
type drawing struct {
	Height float64 `xml:"height,attr"`
	Charts []struct {
		Transform string   `xml:"transform,attr"`
		Texts     []string `xml:"text"`
		Rects     []struct {
			X     float64 `xml:"x,attr"`
			Width float64 `xml:"width,attr"`
			Fill  string  `xml:"fill,attr"`
		} `xml:"rect"`
		Curves []struct {
			Points string `xml:"points,attr"`
			Stroke string `xml:"stroke,attr"`
			Dashes string `xml:"stroke-dasharray,attr"`
		} `xml:"polyline"`
		Dots     []struct{} `xml:"circle"`
		Whiskers []struct{} `xml:"path"`
	} `xml:"g"`
}

func parse(t *testing.T, charts ...Chart) drawing {
	t.Helper()
	file := SVG(charts...)
	var d drawing
	if err := xml.Unmarshal(file, &d); err != nil || bytes.Contains(file, []byte("NaN")) || bytes.Contains(file, []byte("Inf")) {
		t.Fatalf("unsound file (%v):\n%s", err, file)
	}
	if !bytes.Equal(file, SVG(charts...)) {
		t.Error("the same charts gave another file")
	}
	return d
}

func TestAwkwardDataStaysInTheFrame(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	for _, values := range [][]float64{
		nil, {0}, {0, 0}, {7, 7}, {-7, -7}, {-3, 5}, {nan}, {1, nan, inf, -inf, 2}, {1e-9, 1e12}, {1000, 1000},
		{1e15, 1e15 + 1}, {0.1 + 0.2, 0.3}, {-math.MaxFloat64, math.MaxFloat64}, {5e-324, 1e-320}, {1e-149, 1e149},
	} {
		var bars Bars
		for _, v := range values {
			bars.Bars = append(bars.Bars, Bar{Value: v, Margin: values[0]})
		}
		series := []Series{{X: values, Y: values}, {X: values}}
		for _, chart := range parse(t, bars, Lines{Series: series}, Timeline{Strips: []Strip{{Values: values, Limit: new(1.0)}}}).Charts {
			for _, r := range chart.Rects {
				if r.X < 0 || r.Width < 0 || r.X+r.Width > width {
					t.Errorf("%v: a bar at %+v", values, r)
				}
			}
			for _, curve := range chart.Curves {
				for field := range strings.FieldsSeq(strings.ReplaceAll(curve.Points, ",", " ")) {
					if v, err := strconv.ParseFloat(field, 64); err != nil || v < top || v > width {
						t.Errorf("%v: a curve through %s", values, curve.Points)
					}
				}
			}
		}
	}
}

func TestTextIsEscaped(t *testing.T) {
	const text = `<b>"a" & 'b'</b>`
	d := parse(t, Lines{Title: text, XLabel: text, YLabel: text, Series: []Series{{Name: text}}},
		Bars{Title: text, Label: text, Bars: []Bar{{Name: text}, {Name: "\x00\xff" + strings.Repeat("long", 99)}}})
	for i, want := range []int{4, 3} {
		if got := strings.Count(strings.Join(d.Charts[i].Texts, "\n"), text); got != want {
			t.Errorf("chart %d has the text %d times, want %d", i, got, want)
		}
	}
}

func TestChartsAreStacked(t *testing.T) {
	one, two := parse(t, Bars{}), parse(t, Bars{}, Bars{})
	if want := "translate(0 " + number(one.Height, 0) + ")"; two.Height != 2*one.Height || two.Charts[1].Transform != want {
		t.Errorf("got a height of %v and %s, want %v and %s", two.Height, two.Charts[1].Transform, 2*one.Height, want)
	}
}

func TestALineHasGaps(t *testing.T) {
	s := Series{X: []float64{1, 2, 3, 4, 5, 6, 7}, Y: []float64{1, 2, math.NaN(), 4, math.Inf(-1), 6, 7}}
	chart := parse(t, Lines{Series: []Series{s}}).Charts[0]
	if len(chart.Curves) != 2 || len(chart.Dots) != 1 {
		t.Errorf("got %d curves and %d dots, want 2 and 1", len(chart.Curves), len(chart.Dots))
	}
}

func TestSeriesLookDifferent(t *testing.T) {
	looks := map[string]bool{}
	for _, curve := range parse(t, Lines{Series: slices.Repeat([]Series{{X: []float64{0, 1}, Y: []float64{0, 1}}}, 16)}).Charts[0].Curves {
		looks[curve.Stroke+curve.Dashes] = true
	}
	if len(looks) != 16 {
		t.Errorf("16 series have %d looks", len(looks))
	}
}

func TestAGiantLeavesSmallBarsReadable(t *testing.T) {
	chart := parse(t, Bars{Bars: []Bar{{Value: 20, Margin: 1.26, Highlight: true}, {Value: 40}, {Value: 2000}, {Value: math.NaN()}}}).Charts[0]
	small, double, giant := chart.Rects[0], chart.Rects[1], chart.Rects[2]
	if small.Width < 100 || math.Abs(double.Width-2*small.Width) > 0.2 || giant.Width <= double.Width {
		t.Errorf("the bars are %+v", chart.Rects)
	}
	if small.Fill == double.Fill || len(chart.Whiskers) != 1 {
		t.Errorf("got colours %s and %s and %d whiskers, want a highlight and one whisker", small.Fill, double.Fill, len(chart.Whiskers))
	}
	for _, want := range []string{"20.0 ± 1.3", "40.0", "2000", "n/a"} {
		if !slices.Contains(chart.Texts, want) {
			t.Errorf("%q is not among %q", want, chart.Texts)
		}
	}
}

func TestTicksAreRound(t *testing.T) {
	for want, a := range map[string]axis{
		"0 20 40 60 80 100":                  linearAxis([]float64{3, 97}),
		"-0.3 -0.2 -0.1 0.0 0.1 0.2":         linearAxis([]float64{-0.3, 0.2}),
		"20 50 100 200 500":                  logAxis([]float64{31, 420}),
		"0.001 0.01 0.1 1 10 100 1000 10000": logAxis([]float64{0.004, 4200}),
	} {
		var labels []string
		for _, tick := range a.ticks {
			labels = append(labels, tick.label)
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
