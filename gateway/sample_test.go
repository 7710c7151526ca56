package gateway

import (
	"strings"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"
)

func TestToSample(t *testing.T) {
	for _, c := range []struct {
		value   any
		status  ua.StatusCode
		want    float64
		usable  bool
		problem string
	}{
		{value: float32(923.15), want: 923.15, usable: true},
		{value: true, want: 1, usable: true},
		{value: int16(-3), want: -3, usable: true},
		{value: uint64(1) << 40, want: 1 << 40, usable: true},
		{value: uint64(1)<<53 + 1, problem: "past 2^53"},
		{value: "hot", problem: "a string"},
		{value: []float64{1}, problem: "a []float64"},
		{value: nil, status: ua.StatusBadSensorFailure},
		{value: 1.5, status: ua.StatusUncertain, want: 1.5},
		{value: 1.5, status: overflowBits, want: 1.5, usable: true, problem: "overflowed"},
	} {
		got, problem := toSample(&ua.DataValue{Value: ua.MustVariant(c.value), Status: c.status}, origin)
		if got.Value != c.want || got.Usable() != c.usable || !strings.Contains(problem, c.problem) || c.problem == "" && problem != "" {
			t.Errorf("%T %v: got %+v, %q", c.value, c.value, got, problem)
		}
	}
}

func TestTimeFallsBackToTheServers(t *testing.T) {
	opcuaZero := time.Date(1601, 1, 1, 0, 0, 0, 0, time.UTC)
	if got, _ := toSample(&ua.DataValue{SourceTimestamp: opcuaZero, ServerTimestamp: ms(5).Add(700)}, origin); got.Time != ms(5) {
		t.Errorf("got %s", got.Time)
	}
	if got, _ := toSample(&ua.DataValue{}, origin); got.Time != origin {
		t.Errorf("got %s", got.Time)
	}
}
