package main

import (
	"testing"

	"github.com/pipit-fn/pipit/runtime/faastest"
)

func TestOverheat(t *testing.T) {
	h := faastest.New(t, Overheat)
	for kelvin, want := range map[float64]bool{923: false, 940: true} {
		got, err := faastest.Entity[Health](h, Caster{Metal: kelvin})
		if err != nil || got.Overheated != want {
			t.Errorf("at %v K: got %+v, %v", kelvin, got, err)
		}
	}
}
