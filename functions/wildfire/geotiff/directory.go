package geotiff

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"strings"
)

// The tags that are read.
const (
	tagSubfile         = 254
	tagWidth           = 256
	tagHeight          = 257
	tagBits            = 258
	tagCompression     = 259
	tagPhotometric     = 262
	tagFillOrder       = 266
	tagStripOffsets    = 273
	tagOrientation     = 274
	tagBands           = 277
	tagRowsPerStrip    = 278
	tagStripSizes      = 279
	tagPlanar          = 284
	tagPredictor       = 317
	tagPalette         = 320
	tagTileWidth       = 322
	tagTileHeight      = 323
	tagTileOffsets     = 324
	tagTileSizes       = 325
	tagExtraSamples    = 338
	tagFormat          = 339
	tagPixelScale      = 33550
	tagTiePoints       = 33922
	tagTransformation  = 34264
	tagGeoKeys         = 34735
	tagGDALMetadata    = 42112
	tagGDALNoData      = 42113
	maxDirectories     = 1 << 16
	maxDirectoryFields = 1 << 10
)

var errTruncated = errors.New("the file is cut short")

// typeSizes has the bytes of one value of each field type; 0 for an unknown one.
var typeSizes = [...]int{1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}

const typeDouble = 12

// file is a TIFF's bytes, and how numbers are written in them.
type file struct {
	data  []byte
	order binary.ByteOrder
	// word is the size of an offset: 4, or 8 in BigTIFF.
	word int
}

// Is reports whether data starts as a TIFF or BigTIFF file does.
func Is(data []byte) bool {
	switch string(data[:min(4, len(data))]) {
	case "II*\x00", "MM\x00*", "II+\x00", "MM\x00+":
		return true
	}
	return false
}

func newFile(data []byte) *file {
	f := &file{data: data, order: binary.LittleEndian, word: 4}
	if data[0] == 'M' {
		f.order = binary.BigEndian
	}
	if f.order.Uint16(data[2:]) == '+' {
		f.word = 8
	}
	return f
}

func (f *file) slice(offset, size uint64) ([]byte, error) {
	if end := uint64(len(f.data)); offset > end || size > end-offset {
		return nil, fmt.Errorf("%w: it has %d bytes, but refers to %d more at byte %d", errTruncated, end, size, offset)
	}
	return f.data[offset:][:size], nil
}

// number reads an unsigned integer that fills b.
func (f *file) number(b []byte) uint64 {
	switch len(b) {
	case 1:
		return uint64(b[0])
	case 2:
		return uint64(f.order.Uint16(b))
	case 4:
		return uint64(f.order.Uint32(b))
	}
	return f.order.Uint64(b)
}

// A directory is the fields of one image in the file, by tag.
type directory map[int]field

// A field's zero value is an absent one, with no values.
type field struct {
	file        *file
	kind, count int
	data        []byte
}

// directories calls each for every directory in the file's chain.
func (f *file) directories(each func(directory)) error {
	word := uint64(f.word)
	link, fields := word, 0
	for range maxDirectories {
		next, err := f.slice(link, word)
		if err != nil {
			return err
		}
		offset := f.number(next)
		if offset == 0 {
			return nil
		}
		d, end, err := f.directory(offset)
		if err != nil {
			return err
		}
		if fields += len(d) + 1; fields > len(f.data) { // more than fit, so some were read twice
			break
		}
		each(d)
		link = end
	}
	return errors.New("its list of images has no end")
}

func (f *file) directory(offset uint64) (d directory, end uint64, err error) {
	countSize, entrySize := uint64(2), uint64(4+2*f.word)
	if f.word == 8 {
		countSize = 8
	}
	head, err := f.slice(offset, countSize)
	if err != nil {
		return nil, 0, err
	}
	count := f.number(head)
	if count > maxDirectoryFields {
		return nil, 0, fmt.Errorf("an image in it claims %d tags", count)
	}
	entries, err := f.slice(offset+countSize, count*entrySize)
	if err != nil {
		return nil, 0, err
	}
	d = directory{}
	for ; len(entries) > 0; entries = entries[entrySize:] {
		tag, kind := int(f.number(entries[:2])), int(f.number(entries[2:4]))
		if kind >= len(typeSizes) || typeSizes[kind] == 0 {
			continue
		}
		n, data := min(f.number(entries[4:][:f.word]), math.MaxInt32), entries[4+f.word:][:f.word]
		if size := n * uint64(typeSizes[kind]); size <= uint64(f.word) {
			data = data[:size]
		} else if data, err = f.slice(f.number(data), size); err != nil {
			return nil, 0, fmt.Errorf("tag %d: %w", tag, err)
		}
		d[tag] = field{f, kind, int(n), data}
	}
	return d, offset + countSize + count*entrySize, nil
}

func (v field) unsigned(i int) uint64 {
	size := typeSizes[v.kind]
	return v.file.number(v.data[i*size:][:size])
}

// at returns an integer, capped so that the product of two cannot overflow.
func (v field) at(i int) int { return int(min(v.unsigned(i), math.MaxInt32)) }

// or returns the first integer, or else the tag's default.
func (v field) or(fallback int) int {
	if v.count == 0 {
		return fallback
	}
	return v.at(0)
}

// doubles returns the values if they are float64, but no more than any tag has use for.
func (v field) doubles() (values []float64) {
	for i := 0; v.kind == typeDouble && i < min(v.count, 32); i++ {
		values = append(values, math.Float64frombits(v.unsigned(i)))
	}
	return values
}

func (v field) text() string { return strings.Trim(string(v.data), "\x00 \r\n") }
