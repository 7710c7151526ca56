package gateway

import (
	"fmt"
	"reflect"
	"strconv"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// overflowBits mark the value next to those that a server's queue discarded.
const overflowBits = 0x0480

// toSample converts a value, and says what is wrong with it, if anything.
func toSample(v *ua.DataValue, published time.Time) (sample ngsild.Sample, problem string) {
	sample = ngsild.Sample{
		Time:    firstKnown(v.SourceTimestamp, v.ServerTimestamp, published).Truncate(time.Microsecond),
		Quality: ngsild.Quality(v.Status),
	}
	if v.Status&overflowBits == overflowBits {
		problem = "the server's queue overflowed, and it discarded samples"
	}
	var raw any
	if v.Value != nil {
		raw = v.Value.Value()
	}
	value, wrong := toNumber(raw)
	sample.Value = value
	if wrong != "" && sample.Quality.Good() {
		sample.Quality, problem = ngsild.Quality(ua.StatusBadTypeMismatch), wrong
	}
	return sample, problem
}

func toNumber(raw any) (number float64, problem string) {
	const maxExact = 1 << 53
	switch value := reflect.ValueOf(raw); {
	case value.Kind() == reflect.Float32:
		// The number that the PLC shows: 923.15, not 923.1500244140625.
		number, _ = strconv.ParseFloat(strconv.FormatFloat(value.Float(), 'g', -1, 32), 64)
	case value.Kind() == reflect.Float64:
		number = value.Float()
	case value.Kind() == reflect.Bool:
		if value.Bool() {
			number = 1
		}
	case value.CanInt() && -maxExact <= value.Int() && value.Int() <= maxExact:
		number = float64(value.Int())
	case value.CanUint() && value.Uint() <= maxExact:
		number = float64(value.Uint())
	case value.CanInt() || value.CanUint():
		problem = "its value is past 2^53, which a window cannot hold exactly"
	default:
		problem = fmt.Sprintf("its value is a %T; only numbers and booleans are supported", raw)
	}
	return number, problem
}

// firstKnown returns the first time that is set. OPC UA's zero time is in 1601,
// and brokers refuse any before 1970.
func firstKnown(times ...time.Time) time.Time {
	for _, t := range times {
		if t.Unix() > 0 && t.Year() < 9999 {
			return t
		}
	}
	return time.Time{}
}
