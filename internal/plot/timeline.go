package plot

import (
	"math"
	"slices"
)

// Timeline is strips, one above the other, of values for the same rows. The file's
// size does not grow with the rows, and no peak or mark is too short to be seen.
type Timeline struct {
	Title, Subtitle, XLabel string
	Strips                  []Strip
}

// Strip is a line with its own scale or, without Values, a ribbon of marks.
type Strip struct {
	Name string
	// Values has a gap where one is NaN or infinite.
	Values []float64
	// Marked rows are shaded: in grey if Muted, and otherwise in a warning colour.
	Marked []bool
	Muted  bool
	// Limit, if set, is drawn as a dashed line. It also makes the strip a tall one,
	// and logarithmic if the values would otherwise dwarf it.
	Limit *float64
}

const (
	timelineLeft, timelineRight = 88, width - 2*padding
	// columns is how many places a row can have, at two to a pixel.
	columns = 2 * (timelineRight - timelineLeft)
)

func (t Timeline) draw(c *canvas) float64 {
	c.title(t.Title)
	c.text(padding, top, shorten(t.Subtitle, width-2*padding), plain)
	rows := 1
	for _, s := range t.Strips {
		rows = max(rows, len(s.Values), len(s.Marked))
	}
	x := func(row float64) float64 { return timelineLeft + (timelineRight-timelineLeft)*row/float64(rows) }
	ticks := slices.DeleteFunc(linearAxis([]float64{0, float64(rows)}).ticks, func(t tick) bool {
		return t.value > float64(rows) || t.value != math.Trunc(t.value)
	})
	y := float64(top + 14)
	for _, s := range t.Strips {
		from, to := y+24, y+24+56
		switch {
		case s.Values == nil:
			from, to = y+6, y+18
			c.text(timelineLeft-gap, from+6, shorten(s.Name, timelineLeft-gap), toRight)
		case s.Limit != nil:
			to += 94
			fallthrough
		default:
			c.text(timelineLeft, y+14, shorten(s.Name, timelineRight-timelineLeft), bold)
		}
		c.rect(timelineLeft, from, timelineRight-timelineLeft, to-from, "#f6f6f6")
		s.shade(c, x, rows, from, to)
		if s.Values != nil {
			for _, t := range ticks {
				c.line(x(t.value), from, x(t.value), to, stroke(grid))
			}
			s.line(c, x, rows, from, to)
		}
		y = to
	}
	for _, t := range ticks {
		c.text(x(t.value), y+14, number(t.value, 0), centred)
	}
	c.text((timelineLeft+timelineRight)/2, y+32, t.XLabel, centred)
	return y + 48
}

// perColumn is how many rows share a place.
func perColumn(rows int) int { return (rows + columns - 1) / columns }

func (s Strip) shade(c *canvas, x func(row float64) float64, rows int, from, to float64) {
	colour := "#fad7bd"
	if s.Muted {
		colour = frame
	} else if s.Values == nil {
		colour = palette[1]
	}
	step := perColumn(rows)
	marked := func(row int) bool {
		return row < len(s.Marked) && slices.Contains(s.Marked[row:min(row+step, len(s.Marked))], true)
	}
	for row := 0; row < len(s.Marked); row += step {
		first := row
		for marked(row) {
			row += step
		}
		if row > first {
			c.rect(x(float64(first)), from, max(x(float64(min(row, rows)))-x(float64(first)), 1), to-from, colour)
		}
	}
}

// scale also returns the least value that it can show.
func (s Strip) scale() (_ axis, floor float64) {
	values := slices.DeleteFunc(slices.Clone(s.Values), func(v float64) bool { return !drawable(v) })
	if s.Limit != nil && drawable(*s.Limit) {
		values = append(values, *s.Limit)
		if limit := *s.Limit; limit > tiny && slices.Min(values) >= 0 && slices.Max(values) > 8*limit {
			a := logAxis([]float64{max(slices.Min(values), limit/100), slices.Max(values)})
			return a, a.ticks[0].value
		}
	}
	return linearAxis(values), -huge
}

func (s Strip) line(c *canvas, x func(row float64) float64, rows int, from, to float64) {
	scale, floor := s.scale()
	y := func(v float64) float64 { return scale.place(max(v, floor), to, from) }
	for i, t := range scale.ticks {
		if s.Limit != nil {
			c.line(timelineLeft, y(t.value), timelineRight, y(t.value), stroke(grid))
		}
		if s.Limit != nil || i == 0 || i == len(scale.ticks)-1 {
			c.text(timelineLeft-gap, min(max(y(t.value), from+4), to-4), t.label, toRight)
		}
	}
	// The rows that share a place are drawn as their lowest and their highest.
	var outline Series
	for row, step := 0, perColumn(rows); row < len(s.Values); row += step {
		values := slices.DeleteFunc(slices.Clone(s.Values[row:min(row+step, len(s.Values))]), func(v float64) bool { return !drawable(v) })
		ends := []float64{math.NaN()}
		if len(values) > 0 {
			ends = slices.Compact([]float64{y(slices.Min(values)), y(slices.Max(values))})
		}
		for _, end := range ends {
			outline.X, outline.Y = append(outline.X, x(float64(row)+0.5)), append(outline.Y, end)
		}
	}
	for _, run := range outline.runs() {
		c.curve(run, stroke(palette[0])+` stroke-width="0.9"`)
	}
	if s.Limit != nil && drawable(*s.Limit) {
		c.line(timelineLeft, y(*s.Limit), timelineRight, y(*s.Limit), stroke(palette[1])+` stroke-width="1.4" stroke-dasharray="6 3"`)
	}
}
