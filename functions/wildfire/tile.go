package wildfire

import (
	"fmt"
	"image"

	"github.com/pipit-fn/pipit/functions/wildfire/photo"
)

// The most pixels that a tile has each way, besides an infrared one's rim.
const (
	PhotoTileSide    = 256
	InfraredTileSide = 128
)

// Tile is a part of an image. Its pixels stay compressed until they are asked for,
// so that a scene takes about as much room as the file did, in memory and on a link.
type Tile struct {
	Box Box `json:"box"`
	// Width and Height count the pixels that it holds.
	Width  int `json:"width"`
	Height int `json:"height"`
	// Peers is how many tiles of this size a photo was cut into.
	Peers int `json:"peers,omitempty"`

	packed []byte
}

// Bytes returns the size of its pixels, compressed.
func (t Tile) Bytes() int { return len(t.packed) }

// PhotoTile returns a tile that shows the box in the given picture.
func PhotoTile(box Box, peers int, p photo.Picture) Tile {
	planes, n := make([]byte, len(p.Pix)), len(p.Pix)/3
	var green, red, blue uint8 // the last two as differences from green
	for i := range n {
		r, g, b := p.Pix[3*i]-p.Pix[3*i+1], p.Pix[3*i+1], p.Pix[3*i+2]-p.Pix[3*i+1]
		planes[i], planes[n+i], planes[2*n+i] = g-green, r-red, b-blue
		green, red, blue = g, r, b
	}
	return Tile{Box: box, Width: p.Size.X, Height: p.Size.Y, Peers: peers, packed: deflate(planes, 3)}
}

// Picture returns the pixels of a tile that PhotoTile made.
func (t Tile) Picture() (photo.Picture, error) {
	p, n := photo.New(image.Pt(t.Width, t.Height)), t.Width*t.Height
	planes := make([]byte, 3*n)
	if err := inflate(planes, t.packed); err != nil {
		return photo.Picture{}, err
	}
	var green, red, blue uint8
	for i := range n {
		green, red, blue = green+planes[i], red+planes[n+i], blue+planes[2*n+i]
		p.Pix[3*i], p.Pix[3*i+1], p.Pix[3*i+2] = red+green, green, blue+green
	}
	return p, nil
}

// InfraredTile returns a tile of the given samples.
func InfraredTile(in Infrared) Tile {
	size, n := in.bounds().Size(), len(in.Counts[0])
	planes := make([]byte, 6*n)
	for band, counts := range in.Counts {
		var previous uint16
		for i, count := range counts {
			step := int16(count - previous)
			folded := uint16(step<<1 ^ step>>15) // so that a small step either way has no high byte
			planes[2*band*n+i], planes[(2*band+1)*n+i], previous = byte(folded), byte(folded>>8), count
		}
	}
	return Tile{Box: in.Box, Width: size.X, Height: size.Y, packed: deflate(planes, 6)}
}

// Infrared returns the samples of a tile that InfraredTile made.
func (t Tile) Infrared(c Calibration) (Infrared, error) {
	in, n := Infrared{Box: t.Box, Calibration: c}, t.Width*t.Height
	if in.bounds().Size() != image.Pt(t.Width, t.Height) {
		return Infrared{}, fmt.Errorf("the tile at (%d, %d) is not an infrared one", t.Box.X, t.Box.Y)
	}
	planes := make([]byte, 6*n)
	if err := inflate(planes, t.packed); err != nil {
		return Infrared{}, err
	}
	for band := range in.Counts {
		in.Counts[band] = make([]uint16, n)
		var count uint16
		for i := range n {
			folded := uint16(planes[2*band*n+i]) | uint16(planes[(2*band+1)*n+i])<<8
			count += folded>>1 ^ -(folded & 1)
			in.Counts[band][i] = count
		}
	}
	return in, nil
}
