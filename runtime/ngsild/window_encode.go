package ngsild

import (
	"bytes"
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// MarshalJSON writes the value of a window's property. It is written by hand, as
// encoding/json would be most of what the gateway spends on a sample.
func (w Window) MarshalJSON() ([]byte, error) {
	if w.Start.Year() < 0 || w.End.Year() > 9999 {
		return nil, errors.New("the window's span is outside the years 0 to 9999")
	}
	b := make([]byte, 0, 256+32*len(w.Samples))
	b = strconv.AppendInt(append(b, `{"version":`...), windowVersion, 10)
	b = appendText(append(b, `,"epoch":`...), w.Epoch)
	b = strconv.AppendUint(append(b, `,"seq":`...), w.Seq, 10)
	b = w.Start.UTC().AppendFormat(append(b, `,"start":"`...), time.RFC3339Nano)
	b = w.End.UTC().AppendFormat(append(b, `","end":"`...), time.RFC3339Nano)
	b = strconv.AppendInt(append(b, `","slots":`...), int64(w.Slots), 10)
	if w.Gap != "" {
		b = appendText(append(b, `,"gap":`...), w.Gap)
	}
	start := w.Start.UnixMicro()
	if w.Held != nil {
		b = appendNumber(append(b, `,"held":{"value":`...), w.Held.Value)
		b = strconv.AppendInt(append(b, `,"time":`...), w.Held.Time.UnixMicro()-start, 10)
		b = append(strconv.AppendUint(append(b, `,"quality":`...), uint64(w.Held.Quality), 10), '}')
	}
	b = append(b, `,"values":[`...)
	from := len(b)
	for _, s := range w.Samples {
		b = append(appendNumber(b, s.Value), ',')
	}
	values := b[from:]
	b = append(bytes.TrimSuffix(b, comma), `],"times":[`...)
	for _, s := range w.Samples {
		b = append(strconv.AppendInt(b, s.Time.UnixMicro()-start, 10), ',')
	}
	b = append(bytes.TrimSuffix(b, comma), `],"quality":[`...)
	for _, s := range w.Samples {
		b = append(strconv.AppendUint(b, uint64(s.Quality), 10), ',')
	}
	b = append(bytes.TrimSuffix(b, comma), ']')
	if w.some(func(s Sample) bool { return math.IsInf(s.Value, 0) || math.Round(s.Value*1e6)/1e6 != s.Value }) {
		b = w.appendExact(b, values)
	}
	if w.some(func(s Sample) bool { return s.JSON != "" }) {
		b = w.appendData(b)
	}
	return append(b, '}'), nil
}

var comma = []byte{','}

func (w Window) some(test func(Sample) bool) bool {
	return w.Held != nil && test(*w.Held) || slices.ContainsFunc(w.Samples, test)
}

// appendExact takes the digits of finite values from their list, in which one byte follows each.
func (w Window) appendExact(b, values []byte) []byte {
	b = append(b, `,"exact":"`...)
	if w.Held != nil {
		b = append(strconv.AppendFloat(b, w.Held.Value, 'g', -1, 64), ' ')
	}
	for _, s := range w.Samples {
		end := bytes.IndexByte(values[:len(values)-1], ',')
		if end < 0 {
			end = len(values) - 1
		}
		if finite(s.Value) {
			b = append(b, values[:end]...)
		} else {
			b = strconv.AppendFloat(b, s.Value, 'g', -1, 64)
		}
		b, values = append(b, ' '), values[end+1:]
	}
	return append(b[:len(b)-1], '"')
}

func (w Window) appendData(b []byte) []byte {
	var all []string
	if w.Held != nil {
		all = append(all, cmp.Or(w.Held.JSON, "null"))
	}
	for _, s := range w.Samples {
		all = append(all, cmp.Or(s.JSON, "null"))
	}
	return appendText(append(b, `,"data":`...), "["+strings.Join(all, ",")+"]")
}

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// appendNumber writes 0 for what JSON has no number for.
func appendNumber(b []byte, value float64) []byte {
	switch size := math.Abs(value); {
	case !finite(value):
		return append(b, '0')
	case size != 0 && size < 1e-6 || size >= 1e21:
		return strconv.AppendFloat(b, value, 'e', -1, 64)
	}
	return strconv.AppendFloat(b, value, 'f', -1, 64)
}
