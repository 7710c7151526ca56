package shape

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

var number = regexp.MustCompile(`-?\d[\d.eE+-]*`)

// scale converts a number, or each of an array of them.
func (s Sensor) scale(sample *ngsild.Sample) {
	switch {
	case s.Scale == 1 && s.Offset == 0:
	case !math.IsNaN(sample.Value):
		sample.Value, sample.JSON = s.convert(sample.Value), ""
	case strings.HasPrefix(sample.JSON, "[") && !strings.Contains(sample.JSON, `"`):
		sample.JSON = number.ReplaceAllStringFunc(sample.JSON, func(text string) string {
			value, _ := strconv.ParseFloat(text, 64) // it is JSON
			if value = s.convert(value); math.IsInf(value, 0) {
				return "null"
			}
			return strconv.FormatFloat(value, 'g', -1, 64)
		})
	}
}

func (s Sensor) convert(value float64) float64 {
	scaled := float64(value * s.Scale) // the conversion keeps a processor from fusing it with the sum
	return tidy(scaled+s.Offset, math.Abs(scaled)+math.Abs(s.Offset))
}

// tidy rounds away what arithmetic on numbers of a size has added, so that 3 times 0.1 is 0.3.
func tidy(value, size float64) float64 {
	if size == 0 || math.IsInf(size, 0) || math.IsNaN(size) {
		return value
	}
	decimals := 14 - int(math.Floor(math.Log10(size)))
	if decimals < 0 || decimals > 22 { // the powers of ten that a float holds exactly
		return value
	}
	return math.Round(value*math.Pow10(decimals)) / math.Pow10(decimals)
}

// passes reports whether a sample differs enough from the last that passed. Any change of quality does.
func (s Sensor) passes(last *ngsild.Sample, next ngsild.Sample) bool {
	if s.Deadband == 0 || last == nil || last.Quality != next.Quality || last.JSON != next.JSON {
		return true
	}
	change := tidy(math.Abs(next.Value-last.Value), math.Abs(next.Value)+math.Abs(last.Value))
	return change > s.Deadband || math.IsNaN(change)
}
