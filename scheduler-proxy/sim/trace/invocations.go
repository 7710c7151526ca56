package trace

import (
	"math"
	"regexp"
	"strconv"
	"strings"
)

func readInvocations(path string, durations map[identity]percentiles) ([]Function, error) {
	t, err := readTable(path)
	if err != nil {
		return nil, err
	}
	minutes, err := minuteColumns(t)
	if err != nil {
		return nil, err
	}
	functions := make([]Function, len(t.rows))
	for i, r := range t.rows {
		p, found := durations[r.identity]
		if !found {
			return nil, t.errorf(r, "durations.csv has no row for function %.70q of this owner and application; add one, or remove this row", r.function)
		}
		functions[i] = Function{Calls: make([]int, len(minutes)), percentiles: p}
		for minute, column := range minutes {
			calls, err := t.number(r, column)
			if err != nil {
				return nil, err
			} else if calls < 0 || calls > math.MaxInt32 || calls != math.Trunc(calls) {
				return nil, t.cellError(r, column, "is not a count of calls")
			}
			functions[i].Calls[minute] = int(calls)
		}
	}
	return functions, nil
}

var notMinute = regexp.MustCompile(`^(?i:HashOwner|HashApp|HashFunction|Trigger)$`)

// minuteColumns returns the other columns, whose headings must count up in ones. Passing
// over an unknown one could lose the first minute or the last.
func minuteColumns(t *table) ([]int, error) {
	var columns []int
	last := 0
	for column, heading := range t.header.cells {
		if notMinute.MatchString(heading) || heading == "" && column == 0 { // the latter numbers the rows
			continue
		}
		minute, err := strconv.Atoi(strings.TrimSuffix(heading, ".0"))
		if err != nil {
			return nil, t.errorf(t.header, "column %d is headed %.40q, which is not a minute's number; correct it, or remove the column", column+1, heading)
		}
		if len(columns) > 0 && minute != last+1 {
			return nil, t.errorf(t.header, "minute %d follows minute %d; the minutes must be consecutive", minute, last)
		}
		columns, last = append(columns, column), minute
	}
	if len(columns) == 0 {
		return nil, t.errorf(t.header, "no column is headed by a minute's number, such as 1")
	}
	return columns, nil
}
