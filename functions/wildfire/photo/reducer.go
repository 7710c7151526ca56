package photo

import (
	"image"
	"math"
)

// A working copy has at most this shorter side, and about this many pixels.
const (
	workingSide   = 2048
	workingPixels = 8 << 20
)

// A reducer averages pixels, which may come in any order, into a working copy.
type reducer struct {
	size image.Point
	// columns and rows give each pixel of the source its pixel in the copy.
	columns, rows []int
	// Under maxPixels, no more than 64 pixels share a sum.
	sums []uint16
}

func newReducer(source image.Point) *reducer {
	w, h := float64(source.X), float64(source.Y)
	scale := min(1, workingSide/min(w, h), math.Sqrt(workingPixels/(w*h)))
	r := &reducer{size: image.Pt(int(math.Round(w*scale)), int(math.Round(h*scale)))}
	r.columns, r.rows, r.sums = bins(source.X, r.size.X), bins(source.Y, r.size.Y), make([]uint16, 3*r.size.X*r.size.Y)
	return r
}

func bins(from, to int) []int {
	all := make([]int, from)
	for i := range all {
		all[i] = (2*i + 1) * to / (2 * from)
	}
	return all
}

func (r *reducer) add(x, y int, red, green, blue uint8) {
	sum := r.sums[3*(r.rows[y]*r.size.X+r.columns[x]):][:3]
	sum[0], sum[1], sum[2] = sum[0]+uint16(red), sum[1]+uint16(green), sum[2]+uint16(blue)
}

func (r *reducer) picture() Picture {
	count := func(bins []int, n int) []uint16 {
		counts := make([]uint16, n)
		for _, bin := range bins {
			counts[bin]++
		}
		return counts
	}
	out, widths := New(r.size), count(r.columns, r.size.X)
	for y, height := range count(r.rows, r.size.Y) {
		for x, width := range widths {
			n, i := width*height, 3*(y*r.size.X+x)
			out.Pix[i], out.Pix[i+1], out.Pix[i+2] = uint8((r.sums[i]+n/2)/n), uint8((r.sums[i+1]+n/2)/n), uint8((r.sums[i+2]+n/2)/n)
		}
	}
	return out
}
