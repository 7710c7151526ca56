package recording

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// maxColumns is a spreadsheet's limit. A wider file is not a table of sensors.
const maxColumns = 16384

// totalWords start the rows that spreadsheet users add below their data.
var totalWords = set("total", "totals", "subtotal", "grand total", "sum")

// A table is a file's data rows, held column by column and not yet parsed.
type table struct {
	separator rune
	hasHeader bool
	columns   []*column
	lines     []int32 // the line on which each row starts
}

func readTable(text string, n *notes) (*table, error) {
	separator, text := findSeparator(text)
	head := sample(text, separator)
	text = trimAroundQuotes(text, separator)
	if len(head) == 0 {
		for _, err := range rows(text, separator) {
			if err != nil {
				return nil, err
			}
		}
		return nil, errors.New("the file is empty")
	}
	l := findLayout(head, n)
	if l.width > maxColumns {
		return nil, fmt.Errorf("the file has %d columns, and the limit is %d", l.width, maxColumns)
	}
	t := &table{separator: separator, hasHeader: l.header.cells != nil}
	t.nameColumns(l, n)
	if err := t.fill(text, l, n); err != nil {
		return nil, err
	}
	if len(t.lines) == 0 {
		return nil, fmt.Errorf("line %d: no data rows follow", max(l.header.line, head[0].line))
	}
	return t, nil
}

func (t *table) nameColumns(l layout, n *notes) {
	uses := map[string]int{}
	for i := range l.width {
		c := &column{table: t, name: fmt.Sprintf("column %d", i+1)}
		if t.hasHeader {
			c.heading = l.header.cells[i]
			if i == 0 && (l.header.isComment() || c.heading == "#") {
				c.heading = strings.TrimLeft(c.heading, "#/")
			}
			c.heading = tidyName(c.heading)
		}
		if c.heading != "" {
			c.name = c.heading
		}
		for base := c.name; uses[fold(c.name)] > 0; {
			uses[fold(base)]++
			c.name = fmt.Sprintf("%s_%d", base, uses[fold(base)])
		}
		uses[fold(c.name)]++
		if c.heading != "" && c.name != c.heading {
			n.addf("column %d repeats the name %q; named it %q", i+1, c.heading, c.name)
		}
		t.columns = append(t.columns, c)
	}
}

// tidyName gives one spelling to names that look the same on a screen.
func tidyName(name string) string {
	return norm.NFC.String(strings.Join(strings.FieldsFunc(name, isPadding), " "))
}

func fold(name string) string { return strings.ToLower(tidyName(name)) }

// fill adds the data rows of text to the columns.
func (t *table) fill(text string, l layout, n *notes) error {
	var (
		short             row // forgiven only if it turns out to be the last
		skipped, skipLine int
	)
	for r, err := range rows(text, t.separator) {
		switch {
		case err != nil:
			return err
		case r.line < l.firstLine:
		case r.isComment(), totalWords[strings.ToLower(strings.TrimSuffix(r.cells[0], ":"))], slices.Equal(r.cells, l.header.cells):
			if skipped++; skipped == 1 {
				skipLine = r.line
			}
		case short.cells != nil:
			return t.widthError(short.line, len(short.cells))
		case r.extent() > l.width:
			return t.widthError(r.line, r.extent())
		case len(r.cells) < l.required:
			short = r
		default:
			t.add(r)
		}
	}
	if skipped > 0 {
		n.addf("left out comments, totals or repeated headers: %d in all, the first on line %d", skipped, skipLine)
	}
	if short.cells != nil {
		// A logger that is stopped leaves half a line, and a report may end
		// with a remark. A whole line of values is neither.
		if strings.HasSuffix(text, "\n") && short.hasValues() {
			return t.widthError(short.line, len(short.cells))
		}
		n.addf("left out line %d, the last, which is not a whole row", short.line)
	}
	return nil
}

func (t *table) add(r row) {
	t.lines = append(t.lines, int32(r.line))
	for i, c := range t.columns {
		cell := ""
		if i < len(r.cells) {
			cell = r.cells[i]
		}
		c.add(cell)
	}
}

// widthError refuses a row whose values may have slid into other columns.
func (t *table) widthError(line, cells int) error {
	hint := ""
	if t.separator == ',' && cells > len(t.columns) {
		hint = `; if commas are decimal marks, separate the cells with semicolons and start the file with the line "sep=;"`
	}
	return fmt.Errorf("line %d: the number of cells is %d and should be %d, so values cannot be matched to columns%s",
		line, cells, len(t.columns), hint)
}

// ignore removes the named columns.
func (t *table) ignore(names []string) error {
	for _, name := range names {
		if fold(name) != "" && !slices.ContainsFunc(t.columns, func(c *column) bool { return c.isCalled(name) }) {
			known := make([]string, len(t.columns))
			for i, c := range t.columns {
				known[i] = quote(c.name)
			}
			return fmt.Errorf("cannot ignore %q: the columns are %s", name, strings.Join(known, ", "))
		}
	}
	t.columns = slices.DeleteFunc(t.columns, func(c *column) bool { return slices.ContainsFunc(names, c.isCalled) })
	return nil
}
