package recording

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A timeForm is how a column tells the time, from the most telling to the least.
type timeForm int

const (
	formDateAndClock timeForm = iota
	formClock
	formNumber
	formDate
	formUnreadable
)

func (c *column) timeForm() timeForm {
	example := c.example[kindStamp]
	if c.kinds[kindNumber] > c.kinds[kindStamp] {
		example = c.example[kindNumber]
	}
	s, ok := parseStamp(example) // some numbers are stamps: 20240131
	switch {
	case !ok && c.kinds[kindNumber] > 0:
		return formNumber
	case !ok:
		return formUnreadable
	case !s.hasDate:
		return formClock
	}
	// The first cell cannot tell: some writers omit midnight, and others add it
	// to every date.
	for _, cell := range c.cells() {
		if s, _ := parseStamp(cell); s.clock != 0 {
			return formDateAndClock
		}
	}
	return formDate
}

func (c *column) lacksHours() bool { return minutesPattern.MatchString(c.example[kindStamp]) }

// A timeSource is where the rows' times come from. Its column is nil if the
// file has none.
type timeSource struct {
	*column
	form timeForm
	date *column // set if the dates have a column of their own
}

// chooseTime picks the most telling of the columns that hold times.
func chooseTime(columns []*column, n *notes) (timeSource, error) {
	if len(columns) == 0 {
		return timeSource{}, nil
	}
	rank := func(c *column) timeForm {
		form := c.timeForm()
		if form != formClock && !c.varies() {
			return form + formUnreadable // such as the start of the run, on every row
		}
		return form
	}
	best := slices.MinFunc(columns, func(a, b *column) int { return cmp.Compare(rank(a), rank(b)) })
	source := timeSource{column: best, form: best.timeForm()}
	for _, c := range columns {
		switch {
		case c == best:
		case source.form == formClock && source.date == nil && !best.lacksHours() && c.timeForm() == formDate:
			source.date = c
		case source.form == formNumber && (c.isDayFraction() || best.isDayFraction()):
			return timeSource{}, fmt.Errorf("line %d: columns %q and %q seem to be a date and a fraction of a day: "+
				"format them as a date and a time, and save the file again", c.table.lines[0], c.name, best.name)
		default:
			n.addf("left out column %q and took the time from %q", c.name, best.name)
		}
	}
	if text := strings.TrimSuffix(best.text.String(), "\n"); isMissing(text[strings.LastIndexByte(text, '\n')+1:]) {
		return timeSource{}, fmt.Errorf("line %d, column %q: the last row has no time, and may hold totals: give it one, or remove it", best.table.lines[best.rows()-1], best.name)
	}
	source.fillDown(n)
	if source.date != nil {
		source.date.fillDown(n)
	}
	return source, nil
}

// numeric returns the source's column if it shares the file's decimal mark.
func (s timeSource) numeric() []*column {
	if s.form != formNumber {
		return nil
	}
	return []*column{s.column}
}

// times returns the time of each row, in the file's order.
func (s timeSource) times(mark byte, n *notes) ([]time.Time, error) {
	if s.form == formNumber {
		return s.numericTimes(mark, n)
	}
	if s.form != formClock {
		return s.datedTimes(nil, n)
	}
	clocks, _, err := s.stamps(dayFirst, false)
	if err != nil || s.date == nil {
		return clocks, err
	}
	return s.date.datedTimes(clocks, n)
}

// stamps parses the cells in one order, and reports whether another order could
// give other times. With an error it returns the rows that came before it.
func (c *column) stamps(order dateOrder, dated bool) (times []time.Time, orderMatters bool, err error) {
	times = make([]time.Time, 0, c.rows())
	for i, cell := range c.cells() {
		s, ok := parseStamp(cell)
		if !ok || s.hasDate != dated {
			return times, false, c.timeError(i, cell)
		}
		midnight := unixEpoch
		if dated {
			midnight = s.dates[order]
			if midnight.IsZero() {
				return times, false, fmt.Errorf("%s is not %v like the dates above it: write dates as 2024-01-31", c.locate(i, cell), order)
			}
			orderMatters = orderMatters || s.dates != inEveryOrder(midnight)
		}
		times = append(times, midnight.Add(s.clock))
	}
	return times, orderMatters, nil
}

func (c *column) timeError(i int, cell string) error {
	return fmt.Errorf("%s is not a time such as 2024-01-31 13:45:00: correct it, remove the row, or ignore the column", c.locate(i, cell))
}

// fillDown gives a row without a time that of the row above, or else of the first that has one.
func (c *column) fillDown(n *notes) {
	if c.kinds[kindMissing] == 0 {
		return
	}
	var cells []string
	for _, cell := range c.cells() {
		cells = append(cells, cell)
	}
	n.addf("line %d, column %q: the time is missing; gave that row, and any other such, its neighbour's", c.table.lines[slices.IndexFunc(cells, isMissing)], c.name)
	last := cells[slices.IndexFunc(cells, func(cell string) bool { return !isMissing(cell) })]
	for i, cell := range cells {
		if !isMissing(cell) {
			last = cell
		}
		cells[i] = last
	}
	c.replace(cells)
}
