package photo

import (
	"context"
	"errors"
	"math"

	"github.com/pipit-fn/pipit/functions/wildfire/geotiff"
)

// FromTIFF reads a TIFF of unsigned integers as a photo: by its palette or inks if
// it has them, as red, green and blue if it has three bands, and else as grey.
func FromTIFF(ctx context.Context, im *geotiff.Image) (Photo, error) {
	if im.Format != geotiff.Unsigned || im.Bits > 16 {
		return Photo{}, errors.New("a photo must be of unsigned integers of up to 16 bits")
	} else if err := CheckSize(im.Size); err != nil {
		return Photo{}, err
	}
	bands := []int{0}
	if im.Photometric == geotiff.CMYK && len(im.Bands) >= 4 {
		bands = []int{0, 1, 2, 3}
	} else if im.Palette == nil && len(im.Bands) >= 3 {
		bands = []int{0, 1, 2}
	}
	out, scale := newReducer(im.Size), 255/float32(int(1)<<im.Bits-1)
	err := im.Rows(bands, func(y int, rows [][]float32) error {
		for x := range im.Size.X {
			var v [4]uint8
			present := false
			for i, row := range rows {
				sample := row[x]
				if !math.IsNaN(float64(sample)) {
					present = true
				} else if sample = 0; im.NoData > 0 { // a colour may have the no-data value in some bands
					sample = float32(im.NoData)
				}
				v[i] = uint8(sample*scale + 0.5)
			}
			switch {
			case !present:
			case im.Palette != nil:
				c := im.Palette[int(rows[0][x])]
				out.add(x, y, c[0], c[1], c[2])
			case len(rows) == 4:
				out.add(x, y, times(^v[0], ^v[3]), times(^v[1], ^v[3]), times(^v[2], ^v[3]))
			case len(rows) == 3:
				out.add(x, y, v[0], v[1], v[2])
			case im.Photometric == geotiff.WhiteIsZero:
				out.add(x, y, ^v[0], ^v[0], ^v[0])
			default:
				out.add(x, y, v[0], v[0], v[0])
			}
		}
		return ctx.Err()
	})
	if err != nil {
		return Photo{}, err
	}
	orientation := im.Orientation
	if im.Place != nil { // its place is that of the rows as they are stored
		orientation = 1
	}
	return upright(im.Size, out.picture(), orientation), nil
}
