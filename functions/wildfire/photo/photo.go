package photo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"image"
)

// The limits on an image's size.
const (
	maxPixels = 250_000_000
	maxSide   = 1 << 16
)

// CheckSize reports why an image of this size is not decoded, or returns nil.
func CheckSize(size image.Point) error {
	switch {
	case min(size.X, size.Y) < 1:
		return fmt.Errorf("it is %d×%d pixels", size.X, size.Y)
	case max(size.X, size.Y) > maxSide || int64(size.X)*int64(size.Y) > maxPixels:
		return fmt.Errorf("it is %d×%d pixels, over the limit of %d million, or %d on a side; cut it into parts", size.X, size.Y, maxPixels/1_000_000, maxSide)
	}
	return nil
}

// Photo is a decoded photo, upright. What was transparent is black.
type Photo struct {
	// Size is the original's. Picture is smaller if that is over about 2048 pixels each way.
	Size    image.Point
	Picture Picture
}

func upright(size image.Point, p Picture, orientation int) Photo {
	return Photo{turnedSize(size, orientation), p.turned(orientation)}
}

var errTruncated = errors.New("the file is cut short")

// Decode reads a JPEG or PNG file.
func Decode(ctx context.Context, data []byte) (Photo, error) {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xd8")):
		return decodeJPEG(ctx, data)
	case bytes.HasPrefix(data, []byte(pngSignature)):
		return decodePNG(ctx, data)
	case len(data) == 0:
		return Photo{}, errors.New("it is empty")
	}
	return Photo{}, fmt.Errorf("it is not a JPEG, PNG or TIFF file: it starts with %q", data[:min(12, len(data))])
}

// times multiplies two fractions of 255.
func times(a, b uint8) uint8 { return uint8((uint(a)*uint(b) + 127) / 255) }
