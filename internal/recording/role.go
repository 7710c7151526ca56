package recording

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
)

// assignRoles picks out the sensors and the columns that tell the time, and
// notes why each other column is neither.
func (t *table) assignRoles(n *notes) (sensors, times []*column) {
	for at, c := range t.columns {
		switch {
		case c.good != nil: // applyQuality notes it
		case c.isLabel():
			n.addf("left out column %q, which is a label", c.name)
		case c.filled() == 0:
			n.addf("left out column %q, which has no values", c.name)
		case c.isTime():
			times = append(times, c)
		case at > 0 && slices.Contains(times, t.columns[at-1]) && c.isMilliseconds():
			n.addf("left out column %q, which gives the time's milliseconds", c.name)
		case c.isIndex():
			n.addf("left out column %q, which numbers the rows", c.name)
		case strings.HasSuffix(c.heading, "_NUMERICID"): // Kepware's number for a tag
			n.addf("left out column %q, which is an id", c.name)
		// Remarks may include the odd number, but a column with a tenth or more
		// is a sensor with faults, and those must be reported.
		case 10*(c.kinds[kindNumber]+c.kinds[kindBool]) < c.filled():
			n.addf("left out column %q, which holds text such as %s", c.name, quote(cmp.Or(c.example[kindWord], c.example[kindStamp])))
		default:
			sensors = append(sensors, c)
		}
	}
	return sensors, times
}

// isTime reports whether c tells the time. The less its name says, the more
// its content has to: "cycle time" and "T" are sensors.
func (c *column) isTime() bool {
	name := parseTimeName(c.heading)
	switch {
	case name.certain:
		return true
	case 2*c.kinds[kindStamp] > c.filled():
		// A date on only a few rows, or the same on all, is a remark.
		return 2*c.filled() > c.rows() && (c.varies() || c.rows() == 1 || name.hinted)
	case !name.hinted && !c.isUnnamed():
		return false
	}
	values := c.roughValues()
	if values == nil || !c.varies() {
		return false
	}
	up, down := trend(values, cmp.Compare)
	return min(up, down) == 0 && (name.likely || isUnixTime(values[0]))
}

// isMilliseconds reports whether c may hold what a logger leaves off its times.
func (c *column) isMilliseconds() bool {
	if name := letters(c.heading); timeUnits[name] != time.Millisecond && name != "millitm" {
		return false
	}
	values := c.roughValues()
	return values != nil && within(values, 0, 999)
}

var indexName = regexp.MustCompile(`^(id|index|idx|no|nr|n|seqno|(row|record|sample|scan|line)(no|number|id)?|\w+ndx)$`)

// isIndex reports whether c numbers the rows, and has no name or one such as "id". Under
// a header, where a blank name is itself a sign, it may skip as a filtered index does.
func (c *column) isIndex() bool {
	named := indexName.MatchString(letters(c.heading))
	if !c.isUnnamed() && !named || len(c.table.columns) == 1 {
		return false
	}
	values := c.roughValues()
	if len(values) < c.rows() || slices.ContainsFunc(values, func(v float64) bool { return v < 0 || v != math.Trunc(v) }) {
		return false
	}
	up, down := trend(values, cmp.Compare)
	steps := len(values) - 1
	if named {
		return steps > 1 && max(up, down) == steps && math.Abs(values[steps]-values[0]) < 1.1*float64(steps)
	}
	if c.table.hasHeader && c == c.table.columns[0] {
		return 4*max(up, down) >= 3*steps
	}
	return steps > 1 && up == steps && values[0] <= 1 && values[steps]-values[0] == float64(steps)
}
