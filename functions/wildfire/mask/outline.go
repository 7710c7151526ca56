package mask

import (
	"image"
	"slices"
)

// A Ring is the corners of a closed line along pixels' edges. It never touches itself.
type Ring []image.Point

// A Shape is marked pixels that are joined by their edges: its outer ring, then its
// holes. A ring's first corner is the top left one of a pixel just inside it.
type Shape []Ring

// longestEdge keeps a straight edge from cutting corners once it is projected.
const longestEdge = 64

// Outline returns shapes that cover every marked pixel, with at most the given number
// of corners in all. They are exact if cell is 1. Otherwise they follow a grid of that side.
func (m Mask) Outline(corners int) (shapes []Shape, cell int) {
	for cells, cell := m, 1; ; cells, cell = cells.coarse(2), 2*cell {
		rings, ok := cells.rings(max(4, corners))
		if !ok {
			continue
		}
		shapes = nest(rings)
		for _, ring := range rings {
			for i, p := range ring {
				ring[i] = image.Pt(min(p.X*cell, m.Size.X), min(p.Y*cell, m.Size.Y))
			}
		}
		return shapes, cell
	}
}

// rings walks each boundary with the marked pixels on its right. Every boundary has
// some pixel's top edge, so that is where walks start.
func (m Mask) rings(budget int) (rings []Ring, ok bool) {
	walked := map[image.Point]bool{}
	for x, y := range m.All() {
		start := image.Pt(x, y)
		if m.At(x, y-1) || walked[start] {
			continue
		}
		var path Ring
		east := image.Pt(1, 0)
		for at, heading := start, east; ; {
			if heading == east {
				walked[at] = true
			}
			at = at.Add(heading)
			next := m.turn(at, heading)
			if next != heading || (at.X*heading.X+at.Y*heading.Y)%longestEdge == 0 {
				if path, budget = append(path, at), budget-1; budget < 0 {
					return nil, false
				}
			}
			if heading = next; at == start && heading == east {
				break
			}
		}
		rings = append(rings, path.loops()...)
	}
	return rings, true
}

// turn prefers the right, so that pixels which share only a corner stay apart.
func (m Mask) turn(at, heading image.Point) image.Point {
	right := image.Pt(-heading.Y, heading.X)
	marked := func(toward image.Point) bool { return m.At(at.X+min(0, toward.X), at.Y+min(0, toward.Y)) }
	switch {
	case !marked(heading.Add(right)):
		return right
	case marked(heading.Sub(right)):
		return right.Mul(-1)
	}
	return heading
}

// loops cuts a path wherever it touches itself, which a valid ring may not.
func (r Ring) loops() (rings []Ring) {
	var open Ring
	for _, p := range r {
		if i := slices.Index(open, p); i >= 0 {
			rings, open = append(rings, open[i:].fromTopLeft()), open[:i]
		}
		open = append(open, p)
	}
	return append(rings, open.fromTopLeft())
}

func (r Ring) fromTopLeft() Ring {
	first := 0
	for i, p := range r {
		if p.Y < r[first].Y || p.Y == r[first].Y && p.X < r[first].X {
			first = i
		}
	}
	return slices.Concat(r[first:], r[:first])
}

// area is negative for a hole.
func (r Ring) area() (area int) {
	for i, a := range r {
		area += a.X * (r[(i+1)%len(r)].Y - a.Y)
	}
	return area
}

func (r Ring) contains(pixel image.Point) (inside bool) {
	for i, a := range r {
		if b := r[(i+1)%len(r)]; a.X <= pixel.X && (a.Y <= pixel.Y) != (b.Y <= pixel.Y) {
			inside = !inside
		}
	}
	return inside
}

// nest gives each hole to the smallest outer ring that is around it.
func nest(rings []Ring) (shapes []Shape) {
	slices.SortStableFunc(rings, func(a, b Ring) int { return b.area() - a.area() })
	for _, ring := range rings {
		area := ring.area()
		if area > 0 {
			shapes = append(shapes, Shape{ring})
			continue
		}
		for i, shape := range slices.Backward(shapes) {
			if shape[0].contains(ring[0]) && shape[0].area() > -area { // and so not an island in the hole
				shapes[i] = append(shape, ring)
				break
			}
		}
	}
	return shapes
}
