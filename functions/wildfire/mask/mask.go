// Package mask holds the pixels that a detector has marked, groups them and outlines them.
package mask

import (
	"image"
	"iter"
	"math/bits"
)

// Mask has a bit for each pixel. Each row starts a new byte, with its lowest bit.
type Mask struct {
	Size image.Point
	Bits []byte
}

// New returns a mask with nothing marked.
func New(size image.Point) Mask { return Mask{size, make([]byte, (size.X+7)/8*size.Y)} }

func (m Mask) stride() int { return (m.Size.X + 7) / 8 }

// Mark marks a pixel, which must be within the mask.
func (m Mask) Mark(x, y int) { m.Bits[y*m.stride()+x/8] |= 1 << (x % 8) }

// Fill marks a part of the mask.
func (m Mask) Fill(r image.Rectangle) {
	for y := r.Min.Y; y < r.Max.Y; y++ {
		for x := r.Min.X; x < r.Max.X; x++ {
			m.Mark(x, y)
		}
	}
}

// At reports whether a pixel is marked. None is outside the mask.
func (m Mask) At(x, y int) bool {
	return uint(x) < uint(m.Size.X) && uint(y) < uint(m.Size.Y) && m.Bits[y*m.stride()+x/8]>>(x%8)&1 == 1
}

// All yields the x and y of each marked pixel, row by row.
func (m Mask) All() iter.Seq2[int, int] { return m.Within(image.Rectangle{Max: m.Size}) }

// Within is like All, for a part of the mask.
func (m Mask) Within(r image.Rectangle) iter.Seq2[int, int] {
	r = r.Intersect(image.Rectangle{Max: m.Size})
	return func(yield func(x, y int) bool) {
		for y := r.Min.Y; y < r.Max.Y; y++ {
			for i, b := range m.Bits[y*m.stride():][r.Min.X/8 : (r.Max.X+7)/8] {
				for ; b != 0; b &= b - 1 {
					if x := (r.Min.X/8+i)*8 + bits.TrailingZeros8(b); r.Min.X <= x && x < r.Max.X && !yield(x, y) {
						return
					}
				}
			}
		}
	}
}

// coarse returns a mask with a pixel for each square of cell×cell, marked if any in that is.
func (m Mask) coarse(cell int) Mask {
	out := New(image.Pt((m.Size.X+cell-1)/cell, (m.Size.Y+cell-1)/cell))
	for x, y := range m.All() {
		out.Mark(x/cell, y/cell)
	}
	return out
}

// Groups numbers the marked pixels from 0, so that near ones share a number.
type Groups struct {
	Count       int
	cell, width int
	labels      []uint8 // a group's number and one, for each cell
}

// Groups lays a grid over the mask, and joins marked cells that touch. The cells
// have the given side, doubled until there are no more groups than most, which is at most 255.
func (m Mask) Groups(cell, most int) Groups {
	for cells := m.coarse(cell); ; cells, cell = cells.coarse(2), 2*cell {
		g := Groups{cell: cell, width: cells.Size.X, labels: make([]uint8, cells.Size.X*cells.Size.Y)}
		if g.label(cells, most) {
			return g
		}
	}
}

func (g *Groups) label(cells Mask, most int) bool {
	var front, next []image.Point
	reach := func(x, y int) {
		if cells.At(x, y) && g.labels[y*g.width+x] == 0 {
			g.labels[y*g.width+x], next = uint8(g.Count), append(next, image.Pt(x, y))
		}
	}
	for x, y := range cells.All() {
		if g.labels[y*g.width+x] != 0 {
			continue
		} else if g.Count++; g.Count > most {
			return false
		}
		for reach(x, y); len(next) > 0; {
			front, next = next, front[:0]
			for _, p := range front {
				for i := range 9 {
					reach(p.X+i%3-1, p.Y+i/3-1)
				}
			}
		}
	}
	return true
}

// Of returns the group of a marked pixel.
func (g Groups) Of(x, y int) int { return int(g.labels[y/g.cell*g.width+x/g.cell]) - 1 }
