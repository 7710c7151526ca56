package firerun

import (
	"image"
	"image/color"

	"github.com/pipit-fn/pipit/functions/wildfire/mask"
	"github.com/pipit-fn/pipit/functions/wildfire/photo"
)

// Mask returns the pixels that burn, in white. A large photo's has fewer pixels than the photo.
func (r Result) Mask() (image.Image, error) {
	marks, err := r.burning()
	return maskImage{marks}, err
}

// burning leaves out the marks of detections that were not confirmed.
func (r Result) burning() (mask.Mask, error) {
	all, err := r.Marks.Mask()
	if err != nil || len(all.Bits) == 0 {
		return mask.New(r.Size()), err
	} else if len(r.Rejected) == 0 {
		return all, nil
	}
	kept := mask.New(all.Size)
	for _, d := range r.Detections {
		for x, y := range all.Within(photo.Scale(d.Box.Rect(), r.Size(), all.Size)) {
			kept.Mark(x, y)
		}
	}
	return kept, nil
}

// maskImage is paletted, so that it is encoded with a bit for each pixel.
type maskImage struct{ marks mask.Mask }

var blackAndWhite = color.Palette{color.Black, color.White}

func (m maskImage) ColorModel() color.Model { return blackAndWhite }
func (m maskImage) Bounds() image.Rectangle { return image.Rectangle{Max: m.marks.Size} }
func (m maskImage) At(x, y int) color.Color { return blackAndWhite[m.ColorIndexAt(x, y)] }

func (m maskImage) ColorIndexAt(x, y int) uint8 {
	if m.marks.At(x, y) {
		return 1
	}
	return 0
}
