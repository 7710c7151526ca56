package onnxgraph

import "google.golang.org/protobuf/encoding/protowire"

const (
	opset     = 13
	irVersion = 7 // the file format released with opset 13
)

// Field numbers from onnx.proto, a line for each message.
const (
	modelIRVersion, modelProducer, modelGraph, modelOpset, modelMetadata = 1, 2, 7, 8, 14
	opsetVersion                                                         = 2
	entryKey, entryValue                                                 = 1, 2
	graphNode, graphName, graphInitializer, graphInput, graphOutput      = 1, 2, 5, 11, 12
	nodeInput, nodeOutput, nodeOpType, nodeAttribute                     = 1, 2, 4, 5
	attributeName, attributeInt, attributeInts, attributeKind            = 1, 3, 8, 20
	tensorDims, tensorElem, tensorName, tensorRaw                        = 1, 2, 8, 9
	portName, portType                                                   = 1, 2
	typeTensor                                                           = 1
	tensorTypeElem, tensorTypeShape                                      = 1, 2
	shapeDim                                                             = 1
	dimValue, dimParam                                                   = 1, 2
)

// Values of TensorProto.DataType and AttributeProto.AttributeType.
const (
	elemFloat32, elemInt64 = 1, 7
	kindInt, kindInts      = 2, 7
)

// A message is an encoded protobuf message. Its methods add a field and, like
// append, may reuse the receiver's memory.
type message []byte

func (m message) number(field protowire.Number, v int64) message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(v))
}

func (m message) bytes(field protowire.Number, v []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), v)
}

func (m message) text(field protowire.Number, v string) message {
	return m.bytes(field, []byte(v))
}

func (m message) each(field protowire.Number, items []message) message {
	for _, item := range items {
		m = m.bytes(field, item)
	}
	return m
}

// attribute starts an AttributeProto, to which the caller adds the value.
func attribute(name string, kind int64) message {
	return message{}.text(attributeName, name).number(attributeKind, kind)
}

// tensor encodes a TensorProto whose elements are raw, in little-endian order.
func tensor(name string, elem int64, shape []int, raw []byte) message {
	var m message
	for _, dim := range shape {
		m = m.number(tensorDims, int64(dim))
	}
	return m.number(tensorElem, elem).text(tensorName, name).bytes(tensorRaw, raw)
}

// port encodes the ValueInfoProto of a float32 input or output.
func port(name string, shape []int) message {
	var dims message
	for _, dim := range shape {
		if dim < 0 {
			dims = dims.bytes(shapeDim, message{}.text(dimParam, "N"))
		} else {
			dims = dims.bytes(shapeDim, message{}.number(dimValue, int64(dim)))
		}
	}
	tensorType := message{}.number(tensorTypeElem, elemFloat32).bytes(tensorTypeShape, dims)
	return message{}.text(portName, name).bytes(portType, message{}.bytes(typeTensor, tensorType))
}
