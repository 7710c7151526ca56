package firerun

import (
	"context"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"slices"

	"golang.org/x/image/font"
	"golang.org/x/image/font/basicfont"
	"golang.org/x/image/math/fixed"

	"github.com/pipit-fn/pipit/functions/wildfire"
	"github.com/pipit-fn/pipit/functions/wildfire/mask"
	"github.com/pipit-fn/pipit/functions/wildfire/photo"
	"github.com/pipit-fn/pipit/functions/wildfire/preprocess"
)

// A drawing's longer side is between these: a small image is enlarged by a whole number.
const leastSide, mostSide = 720, 1600

// No flame has these colours.
var (
	confirmedInk = color.RGBA{0, 240, 255, 255}
	rejectedInk  = color.RGBA{200, 200, 200, 255}
	outlineInk   = color.RGBA{255, 255, 255, 255}
)

// Draw returns the image in file with its result: burning pixels outlined, and each detection in a box.
func (w *Workflow) Draw(ctx context.Context, file []byte, r Result) (image.Image, error) {
	long := max(r.Width, r.Height)
	side := min(mostSide, long*((leastSide+long-1)/long))
	size := photo.Scale(image.Rectangle{Max: r.Size()}, image.Pt(long, long), image.Pt(side, side)).Size()
	settings, err := preprocess.ReadSettings(func(name string) string { return w.settings[Setting{preprocess.Name, name}] })
	if err != nil {
		return nil, err
	}
	picture, err := settings.Preview(ctx, file, size)
	if err != nil {
		return nil, err
	}
	marks, err := r.burning()
	if err != nil {
		return nil, err
	}
	c := canvas{RGBA: picture.RGBA()}
	c.outline(marks)
	all := slices.Concat(r.Detections, r.Rejected)
	boxes, inks := make([]image.Rectangle, len(all)), slices.Repeat([]color.RGBA{confirmedInk}, len(all))
	for i, d := range all {
		if i >= len(r.Detections) {
			inks[i] = rejectedInk
		}
		boxes[i] = photo.Scale(d.Box.Rect(), r.Size(), size).Inset(-5).Intersect(c.Rect)
		c.frame(boxes[i], inks[i])
	}
	for i, d := range all {
		c.label(boxes[i], caption(d, r.Kind, i >= len(r.Detections)), inks[i])
	}
	return c.RGBA, nil
}

func caption(d wildfire.Detection, kind wildfire.Kind, rejected bool) string {
	switch {
	case rejected:
		return fmt.Sprintf("not confirmed %.2f", *d.Confirmation)
	case kind == wildfire.Photo:
		return fmt.Sprintf("fire %.2f", d.Score)
	}
	return Area(d.Extent)
}

// Area returns an area as people read it.
func Area(e wildfire.Extent) string {
	switch {
	case e.SquareMetres == 0:
		return fmt.Sprintf("%d px", e.Pixels)
	case e.SquareMetres < 100:
		return fmt.Sprintf("%.0f sq m", e.SquareMetres)
	}
	return fmt.Sprintf("%.2f ha", e.SquareMetres/1e4)
}

type canvas struct {
	*image.RGBA
	labels []image.Rectangle
}

func (c *canvas) fill(r image.Rectangle, ink color.Color) {
	draw.Draw(c.RGBA, r, image.NewUniform(ink), image.Point{}, draw.Src)
}

// outline draws just outside the marks, so that what burns stays visible.
func (c *canvas) outline(marks mask.Mask) {
	shown := mask.New(c.Rect.Max)
	for x, y := range marks.All() {
		shown.Fill(photo.Scale(image.Rect(x, y, x+1, y+1), marks.Size, shown.Size))
	}
	for x, y := range shown.All() {
		for _, p := range [...]image.Point{{x - 1, y}, {x + 1, y}, {x, y - 1}, {x, y + 1}} {
			if !shown.At(p.X, p.Y) {
				c.SetRGBA(p.X, p.Y, outlineInk)
			}
		}
	}
}

func (c *canvas) frame(r image.Rectangle, ink color.Color) {
	const width = 2
	c.fill(image.Rect(r.Min.X, r.Min.Y, r.Max.X, r.Min.Y+width), ink)
	c.fill(image.Rect(r.Min.X, r.Max.Y-width, r.Max.X, r.Max.Y), ink)
	c.fill(image.Rect(r.Min.X, r.Min.Y, r.Min.X+width, r.Max.Y), ink)
	c.fill(image.Rect(r.Max.X-width, r.Min.Y, r.Max.X, r.Max.Y), ink)
}

// label writes above the box, below it or in it: wherever there is room first.
func (c *canvas) label(box image.Rectangle, text string, ink color.Color) {
	face := basicfont.Face7x13
	size := image.Pt(len(text)*face.Advance+8, face.Height+4)
	x := max(0, min(box.Min.X, c.Rect.Max.X-size.X))
	for _, y := range []int{box.Min.Y - size.Y, box.Max.Y, box.Min.Y} {
		if r := image.Rect(x, y, x+size.X, y+size.Y); r.In(c.Rect) && !slices.ContainsFunc(c.labels, r.Overlaps) {
			c.fill(r, ink)
			(&font.Drawer{Dst: c.RGBA, Src: image.Black, Face: face, Dot: fixed.P(x+4, y+2+face.Ascent)}).DrawString(text)
			c.labels = append(c.labels, r)
			return
		}
	}
}
