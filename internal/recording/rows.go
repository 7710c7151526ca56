package recording

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// sampleRows and sampleSize bound the part of a file that decides its
// separator and its header.
const (
	sampleRows = 1000
	sampleSize = 2 * maxLine
)

// A row is one CSV record, with the padding trimmed from its cells.
type row struct {
	line  int
	cells []string
}

// extent returns the number of cells up to the last one that is not blank.
func (r row) extent() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}

// count returns the number of cells that satisfy is.
func (r row) count(is func(string) bool) int {
	n := 0
	for _, cell := range r.cells {
		if is(cell) {
			n++
		}
	}
	return n
}

// isComment reports whether the row is a comment or a Markdown code fence. A
// spreadsheet's #N/A, and the #### of a narrow column, only look like one.
func (r row) isComment() bool {
	first := r.cells[0]
	if strings.HasPrefix(first, "#") {
		return !isMissing(first) && (r.extent() == 1 || strings.Trim(first, "#") != "")
	}
	return strings.HasPrefix(first, "//") || strings.HasPrefix(first, "```")
}

func (r row) hasValues() bool {
	return !r.isComment() && slices.ContainsFunc(r.cells, isValue)
}

// rows yields the records of text that are not wholly blank.
func rows(text string, separator rune) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		r := newCSVReader(text, separator)
		r.LazyQuotes = true // for the inch mark in: Flow 2" pipe
		for {
			start := r.InputOffset()
			cells, err := r.Read()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					yield(row{}, err)
				}
				return
			}
			line, _ := r.FieldPos(0)
			// A lazy reader lets a stray quote swallow the rows below it, so a
			// record that spans lines has to satisfy a strict one too.
			if raw := strings.Trim(text[start:r.InputOffset()], "\n"); strings.Contains(raw, "\n") {
				if _, err := newCSVReader(raw, separator).Read(); err != nil {
					yield(row{}, fmt.Errorf("line %d: a quoted cell is not closed properly", line))
					return
				}
			}
			for i, cell := range cells {
				cells[i] = strings.ReplaceAll(strings.TrimFunc(cell, isPadding), "\n", " ")
			}
			if next := (row{line, cells}); next.extent() > 0 && !yield(next, nil) {
				return
			}
		}
	}
}

func newCSVReader(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	r.Comma = separator
	r.FieldsPerRecord = -1
	return r
}

// isPadding includes the byte-order marks left inside files that were joined.
func isPadding(r rune) bool {
	return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\ufeff' || r == '\u200b'
}

// trimAroundQuotes removes the spaces between a quote and a separator, with
// which encoding/csv would not see the cell as quoted.
func trimAroundQuotes(text string, separator rune) string {
	if !strings.Contains(text, `" `) && !strings.Contains(text, ` "`) {
		return text
	}
	isEdge := func(b byte) bool { return b == '\n' || rune(b) == separator }
	var out strings.Builder
	out.Grow(len(text))
	for more := true; more; {
		var part string
		part, text, more = strings.Cut(text, `"`)
		if s := strings.TrimLeft(part, " "); s == "" || isEdge(s[0]) {
			part = s
		}
		if s := strings.TrimRight(part, " "); s != "" && isEdge(s[len(s)-1]) {
			part = s
		}
		out.WriteString(part)
		if more {
			out.WriteByte('"')
		}
	}
	return out.String()
}

// sample returns the first rows of text. It stops quietly at an error, which
// the full reading meets again and reports.
func sample(text string, separator rune) []row {
	var head []row
	text = trimAroundQuotes(text[:min(len(text), sampleSize)], separator)
	for r, err := range rows(text, separator) {
		if err != nil || len(head) == sampleRows {
			break
		}
		head = append(head, r)
	}
	return head
}

var sepLine = regexp.MustCompile(`^(?i)"?sep=([\t ,;|])"?[\t ,;|]*(?m:$)`)

// findSeparator returns the separator, and text with any "sep=" line emptied.
//
// The right separator is the one that splits off the most text as values.
// Counting cells instead would split "1,5;2,5" at its commas.
func findSeparator(text string) (rune, string) {
	if m := sepLine.FindStringSubmatch(text); m != nil {
		return rune(m[1][0]), text[len(m[0]):]
	}
	separators := []rune{',', ';', '\t', '|'}
	scores := make([]int, len(separators))
	for i, separator := range separators {
		for _, r := range sample(text, separator) {
			for _, cell := range r.cells {
				if len(r.cells) > 1 && isValue(cell) {
					scores[i] += len(cell) + 1
				}
			}
		}
	}
	return separators[slices.Index(scores, slices.Max(scores))], text
}
