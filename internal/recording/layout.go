package recording

import (
	"slices"
	"strconv"
	"strings"
)

// A layout says where the table lies among a file's titles, export details
// and units.
type layout struct {
	header    row // has no cells if the file has no header
	firstLine int // where the data starts
	width     int // the number of columns
	required  int // a row with fewer cells has lost a value
}

// A shape is what a file's data rows have in common.
type shape struct {
	valued map[int]bool // the columns that hold values
	// The medians of: all cells, those up to the last that is not blank, and
	// those that are not blank.
	cells, extent, filled int
}

// findLayout works out the layout from a file's first rows, of which there is
// at least one.
func findLayout(head []row, n *notes) layout {
	s := findShape(head)
	var l layout
	var first int
	if h := s.findHeader(head); h >= 0 {
		l.header = head[h]
		if h > 0 {
			n.addf("took line %d as the header and left out the lines above it", l.header.line)
		} else if isNumbered(l.header) {
			n.addf("took line %d as a header that numbers the columns", l.header.line)
		}
		for first = h + 1; first < len(head) && s.isSubheading(head[first]); first++ {
			n.addf("left out line %d, which holds units or remarks", head[first].line)
		}
		// Blank cells at the header's end are columns only if rows fill them.
		l.width = max(l.header.extent(), min(s.extent, len(l.header.cells)))
	} else {
		first = slices.IndexFunc(head, row.hasValues)
		n.addf("found no header; the data starts on line %d and the columns are named by number", head[first].line)
		l.width = max(s.extent, head[first].extent())
	}
	if first > 0 {
		l.firstLine = head[first-1].line + 1
	}
	// Some writers omit blank cells at the end of a row. That is safe to accept
	// past the last column of values, and up to half the width keeps the
	// memory for the blanks in proportion to the file.
	l.required = l.width / 2
	for i := range s.valued {
		if i < l.width {
			l.required = max(l.required, i+1)
		}
	}
	return l
}

// findShape looks at the later half of the rows with values, to be clear of
// any export details.
func findShape(head []row) shape {
	data := slices.DeleteFunc(slices.Clone(head), func(r row) bool { return !r.hasValues() })
	if len(data) == 0 {
		return shape{}
	}
	valued := map[int]bool{}
	var cells, extents, filled []int
	for _, r := range data[len(data)/2:] {
		cells = append(cells, len(r.cells))
		extents = append(extents, r.extent())
		filled = append(filled, r.count(isFilled))
		for i, cell := range r.cells {
			if isValue(cell) {
				valued[i] = true
			}
		}
	}
	return shape{valued: valued, cells: median(cells), extent: median(extents), filled: median(filled)}
}

// findHeader returns the index of the row most like a header among those above
// the first full row of data, or -1. Of two equals the later wins, since titles
// come first.
func (s shape) findHeader(head []row) int {
	if len(s.valued) == 0 {
		return 0 // there is nothing to compare it with
	}
	best, bestScore := -1, 1
	for i, r := range head {
		if isNumbered(r) && best < 0 {
			return i
		}
		if !s.hasHeading(r) {
			if r.hasValues() && r.count(isFilled) >= s.filled {
				break
			}
			continue
		}
		if best >= 0 && slices.Equal(r.cells, head[best].cells) {
			break // the header of a second file, joined to the first
		}
		if score := s.headerScore(r); score >= bestScore {
			best, bestScore = i, score
		}
	}
	return best
}

// hasHeading reports whether r has a word where data rows have a value.
func (s shape) hasHeading(r row) bool {
	for i, cell := range r.cells {
		if s.valued[i] && isWord(cell) {
			return true
		}
	}
	return false
}

// headerScore is mainly the number of different words in r, since titles,
// group names and units have fewer than the header has. A word is worth two
// points, so that one point settles a tie and three outweigh a word.
func (s shape) headerScore(r row) int {
	words := map[string]bool{}
	namesTime := slices.ContainsFunc(r.cells, isTimeName)
	for i, cell := range r.cells {
		switch k := kindOf(cell); {
		case k == kindWord && i < s.cells:
			words[cell] = true
		case k == kindStamp, k == kindNumber && !isDigits(cell) && !namesTime:
			return 0 // data with a stray word in it
		}
	}
	score := 2 * len(words)
	if namesTime {
		score += 2
	}
	switch {
	case r.count(isFilled) == 1 && r.cells[0] != "" && s.extent > 2, r.isComment() && len(r.cells) != s.cells:
		return 0
	case r.isComment(): // NumPy writes its header as one
		return score - 3
	case 2*r.count(isUnit) >= r.count(isFilled):
		return score - 1
	}
	return score
}

// isSubheading reports whether r, just below the header, is a part of it.
func (s shape) isSubheading(r row) bool {
	if strings.Trim(strings.Join(r.cells, ""), "-") == "" {
		return true // an underline, or units that are all "-"
	}
	values := r.count(isValue)
	return s.hasHeading(r) && (values == 0 || r.count(isUnit) > values)
}

// isNumbered reports whether r is ",0,1" or "0,1,2", the header that pandas
// writes for columns without names.
func isNumbered(r row) bool {
	names := r.cells[:r.extent()]
	if names[0] == "" {
		names = names[1:]
	}
	for i, name := range names {
		if name != strconv.Itoa(i) {
			return false
		}
	}
	return r.extent() >= 3
}

// units need not be complete: they only tell a header from a units row when
// both have as many words.
var units = set("s", "sec", "ms", "min", "h", "utc", "°c", "°f", "degc", "degf", "c", "f", "k", "%", "%rh", "ppm",
	"pa", "hpa", "kpa", "mpa", "bar", "mbar", "psi", "v", "mv", "kv", "a", "ma", "w", "kw", "kwh", "hz", "rpm",
	"g", "kg", "n", "nm", "m", "mm", "l", "db", "unit", "units")

func isUnit(cell string) bool {
	return units[strings.ToLower(cell)] || isWord(cell) &&
		(cell[0] == '[' || cell[0] == '(' || strings.ContainsAny(cell, "/:") && !strings.ContainsAny(cell, " (["))
}
