package plot

import "fmt"

// Series is one line. It has a gap where a point is NaN or infinite.
// An X or Y without its partner is left out.
type Series struct {
	Name string
	X, Y []float64
}

// Lines is a line chart with a legend. Up to 16 series each look different.
type Lines struct {
	Title, XLabel, YLabel string
	Series                []Series
}

// palette follows Okabe and Ito's for colour-blind readers, without its pale yellow.
var palette = []string{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#8c8c8c"}

// pen is the look of the series at an index: each colour solid, then each dashed.
func pen(i int) style {
	s := stroke(palette[i%len(palette)]) + ` stroke-width="1.8"`
	if i/len(palette)%2 == 1 {
		s += ` stroke-dasharray="6 3"`
	}
	return s
}

type point struct{ x, y float64 }

// runs splits the series at the points that cannot be drawn.
func (s Series) runs() [][]point {
	var runs [][]point
	joined := false
	for i := range min(len(s.X), len(s.Y)) {
		p := point{s.X[i], s.Y[i]}
		switch {
		case !drawable(p.x) || !drawable(p.y):
			joined = false
		case joined:
			runs[len(runs)-1] = append(runs[len(runs)-1], p)
		default:
			runs, joined = append(runs, []point{p}), true
		}
	}
	return runs
}

// axes also reports whether there is a point to draw.
func (l Lines) axes() (x, y axis, filled bool) {
	var xs, ys []float64
	for _, s := range l.Series {
		for _, run := range s.runs() {
			for _, p := range run {
				xs, ys = append(xs, p.x), append(ys, p.y)
			}
		}
	}
	return linearAxis(xs), linearAxis(ys), len(xs) > 0
}

func (l Lines) draw(c *canvas) float64 {
	const left, right, bottom = 88, width - 2*padding, top + 260
	c.title(l.Title)
	x, y, filled := l.axes()
	for _, t := range x.ticks {
		at := x.place(t.value, left, right)
		c.line(at, top, at, bottom, stroke(grid))
		c.text(at, bottom+14, t.label, centred)
	}
	for _, t := range y.ticks {
		at := y.place(t.value, bottom, top)
		c.line(left, at, right, at, stroke(grid))
		c.text(left-gap, at, t.label, toRight)
	}
	c.line(left, top, left, bottom, stroke(frame))
	c.line(left, bottom, right, bottom, stroke(frame))
	c.text((left+right)/2, bottom+34, shorten(l.XLabel, right-left), centred)
	c.text(-(top+bottom)/2, padding+4, shorten(l.YLabel, bottom), centred+` transform="rotate(-90)"`)
	if !filled {
		c.text((left+right)/2, (top+bottom)/2, "no data", centred)
	}
	for i := len(l.Series) - 1; i >= 0; i-- { // the first ends up on top
		for _, run := range l.Series[i].runs() {
			for j, p := range run {
				run[j] = point{x.place(p.x, left, right), y.place(p.y, bottom, top)}
			}
			c.curve(run, pen(i))
		}
	}
	return l.legend(c, left, bottom+58)
}

// curve joins the points, or marks one that is alone.
func (c *canvas) curve(run []point, s style) {
	if len(run) == 1 {
		fmt.Fprintf(c, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2\" fill=\"none\"%s/>\n", run[0].x, run[0].y, s)
		return
	}
	c.WriteString(`<polyline points="`)
	for _, p := range run {
		fmt.Fprintf(c, "%.1f,%.1f ", p.x, p.y)
	}
	fmt.Fprintf(c, "\" fill=\"none\" stroke-linejoin=\"round\"%s/>\n", s)
}

// legend lists the named series in as many columns as fit, and returns where it ends.
func (l Lines) legend(c *canvas, left, y float64) float64 {
	const sample, row = 24, 18
	room, column := width-padding-left, 0.0
	for _, s := range l.Series {
		column = min(max(column, sample+3*gap+textWidth(s.Name)), room)
	}
	listed, end := 0, y
	for i, s := range l.Series {
		if s.Name == "" {
			continue
		}
		columns := int(room / column)
		at := point{left + column*float64(listed%columns), y + row*float64(listed/columns)}
		c.line(at.x, at.y, at.x+sample, at.y, pen(i))
		c.text(at.x+sample+gap, at.y, shorten(s.Name, room-sample-gap), plain)
		listed, end = listed+1, at.y+row
	}
	return end
}
