package recording

import "testing"

func TestParseNumber(t *testing.T) {
	tests := []struct {
		cell         string
		point, comma float64 // NaN if it is not a number with that decimal mark
	}{
		{"12", 12, 12},
		{"+1e3", 1000, 1000},
		{"−1.5", -1.5, nan},
		{".5", 0.5, nan},
		{"1,5E-2", nan, 0.015},
		{"0,125", nan, 0.125},
		{"1234.567", 1234.567, nan},
		{"1.234", 1.234, 1234},
		{"1,234,567.5", 1234567.5, nan},
		{"1\u202f234,5", nan, 1234.5},
		{"1'234.5", 1234.5, nan},
		{"1,234 567", nan, nan},
		{"1.2.3", nan, nan},
		{"12 34", nan, nan},
		{"--1", nan, nan},
		{"1e999", nan, nan},
		{"0x10", nan, nan},
		{"1.0_0", nan, nan},
		{"Inf", nan, nan},
		{"", nan, nan},
	}
	for _, tt := range tests {
		for mark, want := range map[byte]float64{'.': tt.point, ',': tt.comma} {
			got, ok := parseNumber(tt.cell, mark)
			if !ok {
				got = nan
			}
			check(t, tt.cell+" with "+string(mark), want, got)
		}
	}
}
