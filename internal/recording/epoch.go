package recording

import (
	"math"
	"slices"
	"time"
)

var (
	unixEpoch = time.Unix(0, 0).UTC()
	// serialEpoch is day zero of a spreadsheet's serial dates.
	serialEpoch = time.Date(1899, time.December, 30, 0, 0, 0, 0, time.UTC)
)

// numericTimes reads Unix times, serial dates and elapsed times.
func (c *column) numericTimes(mark byte, n *notes) ([]time.Time, error) {
	values := make([]float64, c.rows())
	for i, cell := range c.cells() {
		var ok bool
		if values[i], ok = parseNumber(cell, mark); !ok {
			return nil, c.timeError(i, cell)
		}
	}
	name := parseTimeName(c.heading)
	epoch, unit, precision := unixEpoch, name.unit, time.Nanosecond
	// Each precision is what a float64 of that size, or its writer, can hold.
	switch {
	case isUnixTime(values[0]) && (unit == 0 || unit == unixUnit(values[0])):
		unit, precision = unixUnit(values[0]), time.Microsecond
	case unit == 0 && areSerialDates(values, name.date):
		epoch, unit, precision = serialEpoch, day, time.Millisecond
		n.addf("read column %q as spreadsheet serial dates", c.name)
	case unit == 0:
		unit = time.Second
		n.addf("read column %q as elapsed seconds; for another unit, name it like \"time (ms)\"", c.name)
	}
	times := make([]time.Time, len(values))
	for i, cell := range c.cells() {
		if math.Abs(values[i]*float64(unit)) >= math.MaxInt64 {
			return nil, c.timeError(i, cell)
		}
		whole, fraction := math.Modf(values[i])
		times[i] = epoch.Add(time.Duration(whole)*unit + time.Duration(math.Round(fraction*float64(unit)))).Round(precision)
	}
	return times, nil
}

// unixUnit returns the unit in which v is a time between 2001 and 2096, or zero.
func unixUnit(v float64) time.Duration {
	for unit := time.Second; unit > 0; unit /= 1000 {
		if ns := v * float64(unit); ns >= 1e18 && ns < 4e18 {
			return unit
		}
	}
	return 0
}

func isUnixTime(v float64) bool { return unixUnit(v) != 0 }

// areSerialDates tells days from 1970 to 2099 from seconds since midnight,
// which span the same numbers.
func areSerialDates(values []float64, namedDate bool) bool {
	return within(values, 25569, 73050) && (namedDate || slices.ContainsFunc(values, hasManyDecimals))
}

// isDayFraction reports whether c looks like a spreadsheet's times of day that
// have lost their format. Read as seconds, they would pass 86,400 times too fast.
func (c *column) isDayFraction() bool {
	values := c.roughValues()
	return parseTimeName(c.heading).unit == 0 && slices.ContainsFunc(values, hasManyDecimals) && within(values, 0, 1)
}

// hasManyDecimals is true of most fractions of a day, and seldom of seconds.
func hasManyDecimals(v float64) bool { return math.Abs(math.Remainder(v*1000, 1)) > 1e-4 }

func within(values []float64, low, high float64) bool {
	return slices.Min(values) >= low && slices.Max(values) <= high
}
