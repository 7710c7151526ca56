package wildfire

import (
	"errors"
	"fmt"
	"image"
	"slices"

	"github.com/pipit-fn/pipit/functions/wildfire/geo"
	"github.com/pipit-fn/pipit/functions/wildfire/mask"
)

// Findings are the output of detect: fires that are yet to be confirmed.
type Findings struct {
	Image Image `json:"image"`
	// Candidates are in order of size, the largest first.
	Candidates []Candidate `json:"candidates"`
	// Views are the pictures that a second classifier would judge: tiles of a photo,
	// or of a multispectral image in false colour.
	Views []Tile `json:"views"`
	// Marks are the burning pixels.
	Marks Marks `json:"marks"`
}

// Candidate is a detection, with the indices of the views that show it best.
type Candidate struct {
	Detection
	Views []int `json:"views"`
}

// Detection is burning pixels that lie close together.
type Detection struct {
	Box Box `json:"box"`
	// Score is the classifier's probability of fire. The infrared rule has none, and gives 1.
	Score float64 `json:"score"`
	// Confirmation is the second classifier's probability, if there is one.
	Confirmation *float64 `json:"confirmation,omitempty"`
	Extent
}

// Extent says how much burns, and where. All but Pixels need an image with a place.
type Extent struct {
	Pixels       int     `json:"pixels"`
	SquareMetres float64 `json:"squareMetres,omitempty"`
	// Centre is the mean position of a detection's pixels.
	Centre *geo.Position `json:"centre,omitempty"`
	// Geometry covers every burning pixel. It is coarser than they are only where
	// their outlines would have over a few thousand corners.
	Geometry *geo.MultiPolygon `json:"geometry,omitempty"`
}

// Marks is a mask over the whole image, compressed. A large photo's has fewer pixels than the photo.
type Marks struct {
	Width  int `json:"width"`
	Height int `json:"height"`

	packed []byte
}

// MarksOf compresses a mask.
func MarksOf(m mask.Mask) Marks { return Marks{m.Size.X, m.Size.Y, deflate(m.Bits, 1)} }

// Mask returns the mask, which is of no size if nothing was found.
func (m Marks) Mask() (mask.Mask, error) {
	marks := mask.New(image.Pt(m.Width, m.Height))
	if err := inflate(marks.Bits, m.packed); err != nil {
		return mask.Mask{}, err
	}
	return marks, nil
}

// EncodeState implements faas.Binary.
func (f *Findings) EncodeState() ([]byte, error) {
	return seal("findings", f, append(pixelsOf(f.Views), f.Marks.packed))
}

// DecodeState implements faas.Binary. The views' pixels stay in data.
func (f *Findings) DecodeState(data []byte) error {
	pixels, err := unseal("findings", "detect", data, f)
	if err != nil {
		return err
	}
	if err := errors.Join(f.Image.check(), f.attach(pixels)); err != nil {
		return fmt.Errorf("the findings are damaged: %w", err)
	}
	return nil
}

func (f *Findings) attach(pixels [][]byte) error {
	if len(pixels) == 0 || min(f.Marks.Width, f.Marks.Height) < 0 || f.Marks.Width > f.Image.Width || f.Marks.Height > f.Image.Height {
		return errors.New("their marks do not fit the image")
	}
	for i, c := range f.Candidates {
		if len(c.Views) == 0 || slices.Min(c.Views) < 0 || slices.Max(c.Views) >= len(f.Views) {
			return fmt.Errorf("candidate %d lacks its views", i)
		}
	}
	f.Marks.packed = pixels[len(pixels)-1]
	return attach(f.Views, pixels[:len(pixels)-1], f.Image)
}
