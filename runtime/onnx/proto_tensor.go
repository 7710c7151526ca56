package onnx

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
)

type portProto struct {
	name  string
	form  form
	typ   DataType
	shape []int64 // nil if undeclared; -1 for a dynamic dimension
}

// form is the variant of a TypeProto.
type form int

const (
	undeclared form = 0
	formTensor form = 1
)

func decodePort(valueInfo field) (p portProto) {
	for f := range valueInfo.fields() {
		switch f.number {
		case 1:
			p.name = f.text()
		case 2:
			for variant := range f.fields() {
				if variant.number != 6 { // the denotation
					p.form = form(variant.number)
				}
				if form(variant.number) == formTensor {
					p.decodeTensorType(variant)
				}
			}
		}
	}
	return p
}

func (p *portProto) decodeTensorType(tensorType field) {
	for f := range tensorType.fields() {
		switch f.number {
		case 1:
			p.typ = DataType(f.integer())
		case 2:
			p.shape = []int64{}
			for dim := range f.fields() {
				p.shape = append(p.shape, decodeDimension(dim))
			}
		}
	}
}

func decodeDimension(dimension field) int64 {
	for f := range dimension.fields() {
		if f.number == 1 {
			return max(f.integer(), -1)
		}
	}
	return -1
}

type tensorProto struct {
	name    string
	typ     DataType
	shape   []int64
	raw     []byte // the elements in little-endian order, unless they are in ints or strings
	ints    []int64
	strings []string
	sparse  bool

	location, offset, length string // of external data
}

func decodeTensor(tensor field) *tensorProto {
	t, external := new(tensorProto), false
	for f := range tensor.fields() {
		switch f.number {
		case 1:
			t.shape = f.appendInts(t.shape)
		case 2:
			t.typ = DataType(f.integer())
		case 4:
			t.raw = f.appendFixed(t.raw, Float32)
		case 5, 7, 11:
			t.ints = f.appendInts(t.ints)
		case 6:
			t.strings = append(t.strings, f.text())
		case 8:
			t.name = f.text()
		case 9:
			t.raw = slices.Clip(f.bytes())
		case 10:
			t.raw = f.appendFixed(t.raw, Float64)
		case 13:
			switch key, value := decodePair(f, field.text); key {
			case "location":
				t.location = value
			case "offset":
				t.offset = value
			case "length":
				t.length = value
			}
		case 14:
			external = external || f.integer() != 0
		}
	}
	if external {
		tensor.external = append(tensor.external, t)
	}
	return t
}

func decodeSparse(sparse field) *tensorProto {
	for f := range sparse.fields() {
		if f.number <= 2 { // the values and their indices, which may be external
			decodeTensor(f)
		}
	}
	return &tensorProto{sparse: true}
}

// load returns the tensor that p describes, sharing no memory with the file.
func (p *tensorProto) load(memory *budget) (*value, error) {
	if p.sparse {
		return nil, unsupported("sparse tensor")
	}
	if err := p.typ.check(); err != nil {
		return nil, err
	}
	size, err := checkedSize(p.shape)
	if err != nil {
		return nil, err
	}
	v := &value{Tensor: Tensor{Shape: toInts(p.shape), Int64: p.ints, String: p.strings}, typ: p.typ, fixed: true}
	if want := size * p.typ.info().width; len(p.raw) > 0 && len(p.raw) != want {
		return nil, fmt.Errorf("got %d bytes, want %d for shape %s", len(p.raw), want, formatShape(p.shape))
	}
	if err := memory.spend(size * p.typ.bytes()); err != nil {
		return nil, err
	}
	if len(p.raw) > 0 {
		v.decode(p.typ, p.raw)
	} else if p.typ == Float16 { // as bits among the integers
		for _, bits := range p.ints {
			v.Float32 = append(v.Float32, fromHalf(uint16(bits)))
		}
		v.Int64 = nil
	}
	return v, checkElements(p.typ, &v.Tensor)
}

// decode sets the elements from whole little-endian numbers.
func (t *Tensor) decode(typ DataType, raw []byte) {
	switch width := typ.info().width; typ {
	case Float32:
		t.Float32 = decodeWords(raw, width, func(w uint64) float32 { return math.Float32frombits(uint32(w)) })
	case Float16:
		t.Float32 = decodeWords(raw, width, func(w uint64) float32 { return fromHalf(uint16(w)) })
	case Float64:
		t.Float64 = decodeWords(raw, width, math.Float64frombits)
	default:
		t.Int64 = decodeWords(raw, width, func(w uint64) int64 { return wrap(typ, int64(w)) })
	}
}

func decodeWords[T number](raw []byte, width int, convert func(uint64) T) []T {
	elements := make([]T, len(raw)/width)
	var word [8]byte
	for i := range elements {
		copy(word[:width], raw[i*width:])
		elements[i] = convert(binary.LittleEndian.Uint64(word[:]))
	}
	return elements
}
