package main

import (
	"strings"
	"testing"
)

func TestTallyCountsGapsAndNotRepeats(t *testing.T) {
	var upserts, lines tally
	upserts.addUpsert([]byte(`[{"sensor7":{"value":{"held":{"value":3.5},"values":[4.25,5]}},"sensor8":{"value":{"values":[]}}}]`))
	upserts.addUpsert([]byte(`[{"sensor7":{"value":{"values":[5,8.125]}}}]`))
	for line := range strings.Lines(`opcua sensor7=4.25,Quality="OK (0x0)" 1
opcua Quality="OK (0x0)",sensor7=5 2
opcua sensor7=5,Quality="OK (0x0)" 2
opcua sensor7=8.125,Quality="OK (0x0)" 3
`) {
		lines.addLine([]byte(line))
	}
	if want := (counts{arrived: 3, missing: 2}); upserts.read() != want || lines.read() != want {
		t.Errorf("got %+v and %+v, want %+v", upserts.read(), lines.read(), want)
	}
	if lines.addLine([]byte("something else\n")); lines.read().err == nil {
		t.Error("a line without a sensor was taken")
	}
}
