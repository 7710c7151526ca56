package recording

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// parseNumber reads a finite number whose decimal mark is '.' or ','.
func parseNumber(cell string, mark byte) (float64, bool) {
	sign := 1.0
	switch r, size := utf8.DecodeRuneInString(cell); r {
	case '-', '−', '–':
		sign, cell = -1, cell[size:]
	case '+':
		cell = cell[size:]
	}
	whole, rest := cell, ""
	for i := range len(cell) {
		if b := cell[i]; b == mark || b == 'e' || b == 'E' {
			whole, rest = cell[:i], cell[i:]
			break
		}
	}
	if !isDigits(whole) {
		digits, ok := ungroup(whole)
		if !ok {
			return 0, false
		}
		cell = digits + rest
	}
	if mark == ',' {
		cell = strings.Replace(cell, ",", ".", 1)
	}
	if strings.Contains(rest, "_") { // which ParseFloat would take, as Go does
		return 0, false
	}
	v, err := strconv.ParseFloat(cell, 64)
	return sign * v, err == nil
}

// ungroup removes thousands separators. It insists on groups of three, which
// is what makes "1,5" and "0,125" evidence of a decimal comma.
func ungroup(whole string) (string, bool) {
	i := strings.IndexAny(whole, ".,'’ \u00a0\u2009\u202f")
	if i < 1 || i > 3 || whole[0] == '0' {
		return "", false
	}
	separator, _ := utf8.DecodeRuneInString(whole[i:])
	groups := strings.Split(whole, string(separator))
	for _, group := range groups[1:] {
		if len(group) != 3 {
			return "", false
		}
	}
	digits := strings.Join(groups, "")
	return digits, isDigits(digits)
}

func isNumber(cell string, mark byte) bool {
	_, ok := parseNumber(cell, mark)
	return ok
}

// isDigits reports whether s has nothing but digits; it may have none.
func isDigits(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r < '0' || r > '9' })
}

// decimalMark decides between point and comma for the whole file, from the
// cells that can be read in only one way. A wrong guess at "1.234" would be
// out by a factor of a thousand, so without such a cell it is an error.
func decimalMark(columns []*column, separator rune) (byte, error) {
	var point, comma, either string // where each was first seen
	for _, c := range columns {
		for i, cell := range c.cells() {
			// A second mark, or one not yet known to be decimal, is all that can add evidence.
			points, commas := strings.Count(cell, "."), strings.Count(cell, ",")
			if points+commas <= 1 && (points == 0 || point != "") && (commas == 0 || comma != "") {
				continue
			}
			var seen *string
			switch asPoint, asComma := isNumber(cell, '.'), isNumber(cell, ','); {
			case asPoint && !asComma,
				// Whoever separates cells with commas writes 1.234 for a fraction.
				asPoint && separator == ',' && commas == 0:
				seen = &point
			case asPoint:
				seen = &either
			case asComma:
				seen = &comma
			default:
				continue
			}
			if *seen == "" {
				*seen = c.locate(i, cell)
			}
		}
	}
	switch {
	case point != "" && comma != "":
		return 0, fmt.Errorf("%s implies a decimal comma, but %s implies a decimal point: use one throughout", comma, point)
	case comma != "":
		return ',', nil
	case point == "" && either != "":
		return 0, fmt.Errorf("%s may have a decimal mark or a thousands separator, and no other number tells which: "+
			"add a 0 to it if it is a fraction, or else save the file without thousands separators", either)
	}
	return '.', nil
}
