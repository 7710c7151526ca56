package recording

import (
	"fmt"
	"slices"
	"strings"
)

// calendarWords head the columns of a time that is split into its fields, from the year to the millisecond.
var calendarWords = [...]map[string]bool{
	set("year", "yyyy", "yr", "jahr", "année", "año"),
	set("month", "monat", "mois", "mes"),
	set("day", "dd", "tag", "jour", "día"),
	set("hour", "hh", "hr", "stunde", "heure", "hora"),
	set("minute", "min", "minuto"),
	set("second", "ss", "sec", "sekunde", "seconde", "segundo"),
	set("millisecond", "ms", "msec", "millisekunde"),
}

// joinCalendar makes one column of those for the year, month and day, and one of those
// for the hour, minute and any finer fields. Left apart, they would pass for sensors.
func (t *table) joinCalendar(n *notes) {
	var fields [len(calendarWords)]*column
	for _, c := range t.columns {
		name := letters(c.heading)
		for i, words := range calendarWords {
			if fields[i] == nil && (words[name] || words[strings.TrimSuffix(name, "s")]) && c.filled() > 0 {
				fields[i] = c
			}
		}
	}
	clock := fields[3:]
	if missing := slices.Index(clock, nil); missing >= 0 {
		clock = clock[:missing]
	}
	dated := !slices.Contains(fields[:3], nil) && t.join(fields[:3], "date", n, func(cells []string) string {
		if len(cells[0]) == 2 {
			cells[0] = "20" + cells[0]
		}
		return strings.Join(cells, "-")
	})
	if len(clock) > 1 || len(clock) == 1 && dated {
		t.join(clock, "time", n, func(cells []string) string {
			cells = append(cells, "", "", "")
			if cells[3] != "" {
				cells[2] += fmt.Sprintf(".%03s", cells[3])
			}
			whole, fraction, _ := strings.Cut(strings.Replace(cells[2], ",", ".", 1), ".")
			return fmt.Sprintf("%s:%02s:%02s.%s0", cells[0], cells[1], whole, fraction)
		})
	}
}

// join puts one column in the place of several, unless most rows then hold no time.
func (t *table) join(parts []*column, heading string, n *notes, spell func(cells []string) string) bool {
	rows := make([][]string, len(t.lines))
	var names []string
	for _, c := range parts {
		names = append(names, c.name)
		for i, cell := range c.cells() {
			rows[i] = append(rows[i], cell)
		}
	}
	joined := &column{table: t, heading: heading, name: strings.Join(names, ", ")}
	for _, cells := range rows {
		if slices.ContainsFunc(cells, isMissing) {
			joined.add("")
		} else {
			joined.add(spell(cells))
		}
	}
	if 2*joined.kinds[kindStamp] <= joined.filled() {
		return false
	}
	t.columns[slices.Index(t.columns, parts[0])] = joined
	t.columns = slices.DeleteFunc(t.columns, func(c *column) bool { return slices.Contains(parts, c) })
	n.addf("read the columns %s as the %s", joined.name, heading)
	return true
}
