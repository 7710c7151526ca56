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
