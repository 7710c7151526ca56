package firefit

import (
	"image"
	"math"

	"github.com/pipit-fn/pipit/functions/wildfire/photo"
)

const (
	// side is that of the model's input.
	side = 128
	// levels is the number of bins along each of red, green and blue.
	levels = 8
	bins   = levels * levels * levels
	// floor is added to each bin, so that the root does not magnify a trace of one pixel.
	floor = 1.0 / (16 * side * side)
)

// A histogram has the share of a picture in each bin. A pixel is shared between the
// eight nearest, so that a slight change of colour changes it slightly.
type histogram [bins]float32

func histogramOf(p photo.Picture, part image.Rectangle) (h histogram) {
	var sums [bins]int64
	pixels := p.Resize(part, image.Pt(side, side)).Pix
	for ; len(pixels) > 0; pixels = pixels[3:] {
		var low int
		var weights [3][2]int64
		for channel, v := range pixels[:3] {
			level := min(int(v)*(levels-1)/255, levels-2)
			above := int64(int(v)*(levels-1) - level*255)
			low, weights[channel] = low*levels+level, [2]int64{255 - above, above}
		}
		for corner := range 8 {
			r, g, b := corner>>2, corner>>1&1, corner&1
			sums[low+(r*levels+g)*levels+b] += weights[0][r] * weights[1][g] * weights[2][b]
		}
	}
	for i, sum := range sums {
		h[i] = float32(float64(sum) / (255 * 255 * 255 * side * side))
	}
	return h
}

// mix returns the histogram of a picture with the given share of h, and the rest of other.
func (h *histogram) mix(share float32, other *histogram) (mixed histogram) {
	for i := range mixed {
		mixed[i] = share*h[i] + (1-share)*other[i]
	}
	return mixed
}

// features takes the square root several times. That makes a few pixels of flame count.
func (h *histogram) features(roots int) []float64 {
	x := make([]float64, bins)
	for i, share := range h {
		x[i] = float64(share) + floor
		for range roots {
			x[i] = math.Sqrt(x[i])
		}
	}
	return x
}
