package onnx

import (
	"encoding/binary"
	"errors"
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// The types here mirror the parts of onnx.proto that the interpreter reads,
// and the numbers in the switches are its field numbers. Decoding passes no
// judgement on what is supported, so that compile can choose which of a
// model's problems is the most useful to report.

type modelProto struct {
	opsets   map[string]int64 // by domain
	metadata map[string]string

	nodes           []nodeProto
	initializers    []tensorProto
	inputs, outputs []portProto
}

func decodeModel(data []byte) (*modelProto, error) {
	m := &modelProto{opsets: map[string]int64{}, metadata: map[string]string{}}
	file := field{decoder: &decoder{memory: budget{limit: maxDecodeBytes}}, wire: protowire.BytesType, value: data}
	for f := range file.fields() {
		switch f.number {
		case 7:
			m.decodeGraph(f)
		case 8:
			domain, version := decodePair(f, field.integer)
			m.opsets[canonicalDomain(domain)] = version
		case 14:
			key, value := decodePair(f, field.text)
			m.metadata[key] = value
		}
	}
	if len(m.outputs) == 0 {
		file.corrupt(errors.New("it has no graph with outputs"))
	}
	if len(m.opsets) == 0 {
		file.corrupt(errors.New("it declares no opset"))
	}
	return m, file.err
}

func (m *modelProto) decodeGraph(graph field) {
	for f := range graph.fields() {
		switch f.number {
		case 1:
			m.nodes = append(m.nodes, decodeNode(f))
		case 5:
			m.initializers = append(m.initializers, decodeTensor(f))
		case 11:
			m.inputs = append(m.inputs, decodePort(f))
		case 12:
			m.outputs = append(m.outputs, decodePort(f))
		case 15:
			m.initializers = append(m.initializers, tensorProto{sparse: true})
		}
	}
}

// decodePair reads a message of a name and a value.
func decodePair[V string | int64](pair field, read func(field) V) (name string, value V) {
	for f := range pair.fields() {
		switch f.number {
		case 1:
			name = f.text()
		case 2:
			value = read(f)
		}
	}
	return name, value
}

// canonicalDomain folds the two spellings of the default domain into one.
func canonicalDomain(domain string) string {
	if domain == "" {
		return defaultDomain
	}
	return domain
}

type nodeProto struct {
	domain, opType  string
	inputs, outputs []string
	attributes      []attributeProto
}

func decodeNode(node field) nodeProto {
	n := nodeProto{domain: defaultDomain}
	for f := range node.fields() {
		switch f.number {
		case 1:
			n.inputs = append(n.inputs, f.text())
		case 2:
			n.outputs = append(n.outputs, f.text())
		case 4:
			n.opType = f.text()
		case 5:
			n.attributes = append(n.attributes, decodeAttribute(f))
		case 7:
			n.domain = canonicalDomain(f.text())
		}
	}
	return n
}

// attributeKind is AttributeProto.AttributeType.
type attributeKind int64

const (
	kindFloat  attributeKind = 1
	kindInt    attributeKind = 2
	kindString attributeKind = 3
	kindTensor attributeKind = 4
	kindFloats attributeKind = 6
	kindInts   attributeKind = 7
)

// An attributeProto keeps a single number as a list of one, or of none if the
// writer left out a zero.
type attributeProto struct {
	name   string
	kind   attributeKind
	floats []float32
	ints   []int64
	tensor tensorProto
}

func decodeAttribute(attribute field) (a attributeProto) {
	for f := range attribute.fields() {
		switch f.number {
		case 1:
			a.name = f.text()
		case 2, 7:
			a.floats = f.appendFloats(a.floats)
		case 3, 8:
			a.ints = f.appendInts(a.ints)
		case 5:
			a.tensor = decodeTensor(f)
		case 20:
			a.kind = attributeKind(f.integer())
		}
	}
	return a
}

type portProto struct {
	name     string
	isTensor bool
	typ      DataType
	shape    []int64 // nil if undeclared; -1 for a dynamic dimension
}

func decodePort(valueInfo field) (p portProto) {
	for f := range valueInfo.fields() {
		switch f.number {
		case 1:
			p.name = f.text()
		case 2:
			for variant := range f.fields() {
				if variant.number == 1 {
					p.decodeTensorType(variant)
				}
			}
		}
	}
	return p
}

func (p *portProto) decodeTensorType(tensorType field) {
	p.isTensor = true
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
	name             string
	typ              DataType
	shape            []int64
	floats           []float32
	ints             []int64
	raw              []byte // the elements in little-endian order, instead of floats or ints
	external, sparse bool
}

func decodeTensor(tensor field) (t tensorProto) {
	for f := range tensor.fields() {
		switch f.number {
		case 1:
			t.shape = f.appendInts(t.shape)
		case 2:
			t.typ = DataType(f.integer())
		case 4:
			t.floats = f.appendFloats(t.floats)
		case 7:
			t.ints = f.appendInts(t.ints)
		case 8:
			t.name = f.text()
		case 9:
			t.raw = f.bytes()
		case 14:
			t.external = f.integer() != 0
		}
	}
	return t
}

// load returns the tensor that p describes, sharing no memory with the file.
func (p *tensorProto) load() (Tensor, error) {
	switch {
	case p.sparse:
		return Tensor{}, unsupported("sparse tensor")
	case p.external:
		return Tensor{}, unsupported("external data: save the model as one file (in PyTorch, export with external_data=False)")
	}
	if err := p.typ.check(); err != nil {
		return Tensor{}, err
	}
	size, err := checkedSize(p.shape)
	if err != nil {
		return Tensor{}, err
	}
	t := Tensor{Shape: toInts(p.shape), Float32: p.floats, Int64: p.ints}
	switch {
	case len(p.raw) == 0:
	case len(p.raw) != size*p.typ.width():
		err = fmt.Errorf("got %d bytes, want %d for shape %s", len(p.raw), size*p.typ.width(), formatShape(p.shape))
	case p.typ == Float32:
		t.Float32 = make([]float32, size)
		_, err = binary.Decode(p.raw, binary.LittleEndian, t.Float32)
	case p.typ == Int64:
		t.Int64 = make([]int64, size)
		_, err = binary.Decode(p.raw, binary.LittleEndian, t.Int64)
	}
	if err != nil {
		return Tensor{}, err
	}
	return t, checkElements(p.typ, &t)
}
