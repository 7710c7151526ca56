package wildfire

import (
	"image"
	"iter"
	"math"

	"github.com/pipit-fn/pipit/functions/wildfire/photo"
)

// The bands that the rule reads, at about 0.87, 1.6 and 2.2 µm.
const (
	NIR = iota
	SWIR1
	SWIR2
)

// Calibration turns each band's counts into reflectance.
type Calibration [3]Scale

// Scale says that a count stands for the reflectance count*Gain + Offset. A count
// of 0 is a missing sample, and one of Saturated is beyond the sensor's range.
type Scale struct {
	Gain      float64 `json:"gain"`
	Offset    float64 `json:"offset"`
	Saturated uint16  `json:"saturated"`
}

// Infrared is the samples in a box and in a rim of one pixel around it, so that the
// rule sees every pixel's neighbours whichever other tiles have been dropped.
type Infrared struct {
	Box         Box
	Calibration Calibration
	// Counts has the rows of the box with its rim, for each band.
	Counts [3][]uint16
}

// bounds returns the box with its rim.
func (in *Infrared) bounds() image.Rectangle { return in.Box.Rect().Inset(-1) }

// reflectance is NaN for a missing sample, which so fails every test.
func (in *Infrared) reflectance(band, i int) float64 {
	count, scale := in.Counts[band][i], &in.Calibration[band]
	if count == 0 {
		return math.NaN()
	}
	return float64(float64(count)*scale.Gain) + scale.Offset // unfused, so that all nodes agree
}

// hot is the first test of Murphy and others (2016), which a pixel passes by itself.
func (in *Infrared) hot(i int) bool {
	swir2 := in.reflectance(SWIR2, i)
	return swir2 >= 0.15 && swir2 >= 1.4*in.reflectance(SWIR1, i) && swir2 >= 1.4*in.reflectance(NIR, i)
}

// glowing is their second test, which counts only beside a hot pixel.
func (in *Infrared) glowing(i int) bool {
	swir1 := in.reflectance(SWIR1, i)
	return swir1 >= 0.5 && swir1 >= 2*in.reflectance(NIR, i) ||
		in.Counts[SWIR1][i] == in.Calibration[SWIR1].Saturated || in.Counts[SWIR2][i] == in.Calibration[SWIR2].Saturated
}

// MayBurn reports whether any pixel, the rim's included, is hot. If none is, Burning yields nothing.
func (in *Infrared) MayBurn() bool {
	for i := range in.Counts[SWIR2] {
		if in.hot(i) {
			return true
		}
	}
	return false
}

// Burning yields the x and y, in the image, of each pixel in the box that burns.
func (in *Infrared) Burning() iter.Seq2[int, int] {
	return func(yield func(x, y int) bool) {
		stride := in.Box.Width + 2
		for y := range in.Box.Height {
			for x := range in.Box.Width {
				i := (y+1)*stride + x + 1
				burns := in.hot(i)
				if !burns && in.glowing(i) {
					for k := range 9 {
						burns = burns || in.hot(i+(k/3-1)*stride+k%3-1)
					}
				}
				if burns && !yield(in.Box.X+x, in.Box.Y+y) {
					return
				}
			}
		}
	}
}

// FalseColour returns the box with SWIR2 as red, SWIR1 as green and NIR as blue,
// from a reflectance of 0 to one of 1.
func (in *Infrared) FalseColour() photo.Picture {
	p := photo.New(in.Box.Rect().Size())
	for y := range p.Size.Y {
		for x := range p.Size.X {
			for band := range in.Counts {
				if r := in.reflectance(band, (y+1)*(p.Size.X+2)+x+1); r > 0 {
					p.At(x, y)[SWIR2-band] = uint8(min(r, 1)*255 + 0.5)
				}
			}
		}
	}
	return p
}
