package bridge

import (
	"slices"
	"testing"
	"time"
)

func TestAgeByAWrongClock(t *testing.T) {
	const hour = 3600
	// Each event is the second of its arrival, that of its observation, and the age that it should have.
	for name, events := range map[string][][3]int{
		"an hour behind":           {{0, -hour, 0}, {1, 1 - hour, 0}},
		"an hour ahead":            {{0, hour, 0}, {1, 1 + hour, 0}},
		"a backlog":                {{0, hour, 0}, {60, hour + 1, 59}, {61, hour + 30, 31}, {75, hour + 60, 15}, {76, hour + 76, 0}},
		"set back":                 {{0, 0, 0}, {1, -hour, 0}, {2, 1 - hour, 0}},
		"set forward":              {{0, 0, 0}, {1, hour, 0}, {2, 1 + hour, 0}},
		"set back while off":       {{0, 0, 0}, {100, 40, 60}, {105, 45, 60}, {111, 51, 0}, {112, 52, 0}},
		"no new observation":       {{0, 0, 0}, {100, 0, 0}},
		"a machine that was quiet": {{0, 0, 0}, {hour, hour, 0}},
	} {
		var c clock
		var got, want []time.Duration
		for _, e := range events {
			one := []event{{arrived: time.Unix(1e9+int64(e[0]), 0), observed: time.Unix(1e9+int64(e[1]), 0)}}
			c.date(one, 2*time.Second)
			got, want = append(got, one[0].arrived.Sub(one[0].born)), append(want, time.Duration(e[2])*time.Second)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: ages %v, want %v", name, got, want)
		}
	}
}
