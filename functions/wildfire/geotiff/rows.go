package geotiff

import (
	"fmt"
	"io"
	"math"
	"slices"
)

var missing = float32(math.NaN())

// Rows calls each for every row from the top, with the samples of the given bands,
// counted from 0. A sample is NaN where there is none: where it is the no-data
// value, or is masked, transparent or left out. The rows are reused. An error from
// each ends the reading, and is returned.
func (im *Image) Rows(bands []int, each func(y int, rows [][]float32) error) error {
	wanted := len(bands)
	if im.Alpha >= 0 && !slices.Contains(bands, im.Alpha) {
		bands = append(slices.Clone(bands), im.Alpha)
	}
	samples := newScanner(im.samples, bands)
	for i := range wanted { // not alpha, whose opaque may be the same number
		samples.noData[i] = float32(im.NoData)
	}
	scanners, masks := []*scanner{samples}, slices.Clone(samples.rows[wanted:])
	if im.mask != nil {
		mask := newScanner(im.mask, []int{0})
		scanners, masks = append(scanners, mask), append(masks, mask.rows[0])
	}
	for y := range im.Size.Y {
		for _, s := range scanners {
			if err := s.scan(y); err != nil {
				return fmt.Errorf("its pixels are damaged or cut short at row %d: %w", y, err)
			}
		}
		for _, mask := range masks {
			for x, opacity := range mask {
				if opacity > 0 {
					continue
				}
				for _, row := range samples.rows[:wanted] {
					row[x] = missing
				}
			}
		}
		if err := each(y, samples.rows[:wanted]); err != nil {
			return err
		}
	}
	return nil
}

// A scanner moves down an image with a stream open on each chunk that the row crosses.
type scanner struct {
	*layout
	wanted       []int
	noData       []float32 // for each of those, or NaN
	streams      []stream
	raw, shuffle []byte
	rows         [][]float32
}

func newScanner(l *layout, bands []int) *scanner {
	s := &scanner{layout: l, wanted: bands, noData: slices.Repeat([]float32{missing}, len(bands)), raw: make([]byte, l.rowBytes())}
	s.streams = make([]stream, l.across()*len(bands))
	for range bands {
		s.rows = append(s.rows, make([]float32, l.size.X))
	}
	return s
}

func (s *scanner) scan(y int) error {
	across := s.across()
	for column := range across {
		left, present := column*s.chunk.X, false
		for i, band := range s.wanted {
			if s.planar || i == 0 {
				var err error
				chunk := (band/s.stride()*s.down()+y/s.chunk.Y)*across + column
				if present, err = s.read(&s.streams[i*across+column], chunk, y); err != nil {
					return err
				}
			}
			out, noData := s.rows[i][left:min(left+s.chunk.X, s.size.X)], s.noData[i]
			if present {
				s.convert(out, band%s.stride())
			}
			for x, v := range out {
				if !present || v == noData {
					out[x] = missing
				}
			}
		}
	}
	return nil
}

// read puts a chunk's row in s.raw, and reports whether the file has one.
func (s *scanner) read(from *stream, chunk, y int) (present bool, err error) {
	if y%s.chunk.Y == 0 {
		stored, err := s.stored(chunk)
		if err == nil {
			err = from.open(s.compression, stored)
		}
		if err != nil {
			return false, err
		}
	}
	if from.Reader == nil {
		return false, nil
	}
	if _, err := io.ReadFull(from, s.raw); err != nil {
		return false, err
	}
	if below := s.chunk.Y - 1 - y%s.chunk.Y; below == 0 || y == s.size.Y-1 {
		err = from.finish(int64(min(below, 4096)) * int64(len(s.raw)))
	}
	if s.predictor == predictFloat {
		s.undoFloatPredictor()
	}
	return true, err
}

// undoFloatPredictor sums the row's bytes, which are sorted by significance, and
// puts each sample's together again in the file's byte order.
func (s *scanner) undoFloatPredictor() {
	for i, stride := s.stride(), s.stride(); i < len(s.raw); i++ {
		s.raw[i] += s.raw[i-stride]
	}
	s.shuffle = append(s.shuffle[:0], s.raw...)
	size := s.bits / 8
	count := len(s.raw) / size
	for significance := range size {
		at := significance
		if s.file.data[0] == 'I' {
			at = size - 1 - significance
		}
		for i, b := range s.shuffle[significance*count:][:count] {
			s.raw[i*size+at] = b
		}
	}
}

// convert takes one band out of s.raw.
func (s *scanner) convert(out []float32, band int) {
	stride, size := s.stride(), s.bits/8
	if s.bits < 8 {
		for x := range out {
			bit := (x*stride + band) * s.bits
			out[x] = float32(s.raw[bit/8] << (bit % 8) >> (8 - s.bits))
		}
		return
	}
	var previous uint64
	unused := 64 - s.bits
	for x := range out {
		v := s.file.number(s.raw[(x*stride+band)*size:][:size])
		if s.predictor == predictInteger {
			v = (v + previous) << unused >> unused
			previous = v
		}
		switch {
		case s.format == Unsigned:
			out[x] = float32(uint32(v))
		case s.format == Signed:
			out[x] = float32(int64(v<<unused) >> unused)
		case size == 4:
			out[x] = math.Float32frombits(uint32(v))
		default:
			out[x] = float32(math.Float64frombits(v))
		}
	}
}
