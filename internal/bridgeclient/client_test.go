package bridgeclient

import (
	"errors"
	"testing"
)

func TestASelectionIsNeverWiderThanItSays(t *testing.T) {
	for s, want := range map[Selection]string{
		{All: true}:                 "/letters/replay",
		{All: true, Trigger: "a&b"}: "/letters/replay?trigger=a%26b",
		{ID: "a/b"}:                 "/letters/a%2Fb/replay",
		{ID: "a", All: true}:        "/letters/a/replay",
		{ID: "."}:                   "",
		{ID: "..", All: true}:       "",
		{Trigger: "watch"}:          "",
		{}:                          "",
	} {
		if got, err := s.path("/replay"); got != want || errors.Is(err, ErrNoID) != (want == "") {
			t.Errorf("%+v: got %q, %v; want %q", s, got, err, want)
		}
	}
}
