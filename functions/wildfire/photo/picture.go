// Package photo decodes JPEG, PNG and TIFF photos of any size into a small working
// copy, without holding a large one whole.
package photo

import (
	"image"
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
