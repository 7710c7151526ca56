//go:build unix && !race

package remote

import "testing"

func TestTheUsualCallAllocatesNothing(t *testing.T) {
	if allocations := testing.AllocsPerRun(200, usualCall(t)); allocations > 0 {
		t.Errorf("a call allocates %v times", allocations)
	}
}
