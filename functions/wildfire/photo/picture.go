// Package photo decodes JPEG, PNG and TIFF photos of any size into a small working
// copy, without holding a large one whole.
package photo

import (
	"image"
	"math"
)

// Picture is 8-bit red, green and blue, pixel by pixel from the top left.
type Picture struct {
	Size image.Point
	Pix  []uint8
}

// New returns a black picture.
func New(size image.Point) Picture { return Picture{size, make([]uint8, 3*size.X*size.Y)} }

// At returns a pixel's three values, which may be set.
func (p Picture) At(x, y int) []uint8 { return p.Pix[3*(y*p.Size.X+x):][:3:3] }

// RGBA returns a copy for package image.
func (p Picture) RGBA() *image.RGBA {
	out := image.NewRGBA(image.Rectangle{Max: p.Size})
	for i := range len(p.Pix) / 3 {
		copy(out.Pix[4*i:], p.Pix[3*i:][:3])
		out.Pix[4*i+3] = 255
	}
	return out
}

// Scale maps r, in a picture of one size, to the same part of one of another size.
// The result is never empty.
func Scale(r image.Rectangle, from, to image.Point) image.Rectangle {
	at := func(p image.Point) image.Point {
		return image.Pt(int(int64(p.X)*int64(to.X)/int64(from.X)), int(int64(p.Y)*int64(to.Y)/int64(from.Y)))
	}
	low, high := at(r.Min), at(r.Max)
	return image.Rect(low.X, low.Y, max(high.X, low.X+1), max(high.Y, low.Y+1))
}

// Resize returns a part of the picture at another size. It averages areas to
// shrink, and interpolates to enlarge.
func (p Picture) Resize(part image.Rectangle, size image.Point) Picture {
	out := New(size)
	columns, sums := taps(part.Dx(), size.X), make([]uint32, 3*part.Dx())
	for y, row := range taps(part.Dy(), size.Y) {
		clear(sums)
		for i, weight := range row.weights {
			for x, v := range p.Pix[3*((part.Min.Y+row.first+i)*p.Size.X+part.Min.X):][:len(sums)] {
				sums[x] += weight * uint32(v)
			}
		}
		for x, column := range columns {
			var r, g, b uint64
			for i, weight := range column.weights {
				sum, w := sums[3*(column.first+i):][:3], uint64(weight)
				r, g, b = r+w*uint64(sum[0]), g+w*uint64(sum[1]), b+w*uint64(sum[2])
			}
			const half = one * one / 2
			pixel := out.At(x, y)
			pixel[0], pixel[1], pixel[2] = uint8((r+half)/(one*one)), uint8((g+half)/(one*one)), uint8((b+half)/(one*one))
		}
	}
	return out
}

// one is the sum of a tap's weights. They are integers, so that every processor gives the same pixels.
const one = 1 << 16

// A tap has the weights of the source pixels, from first on, in one pixel of the result.
type tap struct {
	first   int
	weights []uint32
}

// taps lays a window over the source for each pixel of the result: as wide as that
// pixel, or as one source pixel if that is wider.
func taps(from, to int) []tap {
	all := make([]tap, to)
	unit, reach := 2*int64(to), int64(max(from, to))
	for i := range all {
		centre := int64(2*i+1) * int64(from)
		low, high := max(0, centre-reach), min(int64(from)*unit, centre+reach)
		all[i].first = int(low / unit)
		var given int64
		for edge := (low/unit + 1) * unit; given < one; edge += unit {
			share := (min(edge, high) - low) * one / (high - low)
			all[i].weights, given = append(all[i].weights, uint32(share-given)), share
		}
	}
	return all
}

// turned returns the picture upright, given its EXIF orientation.
func (p Picture) turned(orientation int) Picture {
	if orientation < 2 || orientation > 8 {
		return p
	}
	out := New(turnedSize(p.Size, orientation))
	for y := range p.Size.Y {
		for x := range p.Size.X {
			toX, toY := x, y
			if orientation >= 5 {
				toX, toY = y, x
			}
			if orientation%4 >= 2 {
				toX = out.Size.X - 1 - toX
			}
			if orientation%4 == 0 || orientation%4 == 3 {
				toY = out.Size.Y - 1 - toY
			}
			copy(out.At(toX, toY), p.At(x, y))
		}
	}
	return out
}

func turnedSize(size image.Point, orientation int) image.Point {
	if 5 <= orientation && orientation <= 8 {
		return image.Pt(size.Y, size.X)
	}
	return size
}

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
