package dev

import (
	"slices"
	"testing"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func TestEachEventCountsOnce(t *testing.T) {
	var seen tally
	got := slices.DeleteFunc([]uint64{1, 3, 2, 3, 1, 1 + maxLate, 1, 4}, func(seq uint64) bool {
		return !seen.add(ngsild.Stamp{Epoch: "e", Seq: seq})
	})
	if want := []uint64{1, 3, 2, 1 + maxLate, 4}; !slices.Equal(got, want) || seen.last.Seq != 1+maxLate {
		t.Errorf("counted %v up to %d, want %v", got, seen.last.Seq, want)
	}
	if !seen.add(ngsild.Stamp{Epoch: "new", Seq: 1}) {
		t.Error("a new epoch's first event did not count")
	}
}
