package onnx

import (
	"fmt"
	"math"
)

// DataType is the type of a tensor's elements.
type DataType int

// The types that a model may use, numbered as ONNX numbers them.
const (
	Float32 DataType = 1
	Uint8   DataType = 2
	Int8    DataType = 3
	Uint16  DataType = 4
	Int16   DataType = 5
	Int32   DataType = 6
	Int64   DataType = 7
	String  DataType = 8
	Bool    DataType = 9
	Float16 DataType = 10
	Float64 DataType = 11
	Uint32  DataType = 12
)

// Inside a graph, these mark a value that is not a tensor.
const (
	sequenceOf DataType = 1 << 8
	mapsOf     DataType = 1 << 9 // what ZipMap makes
)

// A kind is a set of types that an operator accepts.
type kind int

const (
	singles kind = 1 << iota // float32 and float16
	doubles
	integers
	booleans
	texts
	sequences

	floats  = singles | doubles
	numbers = floats | integers
	tensors = numbers | booleans | texts
)

type typeInfo struct {
	name      string
	kind      kind // zero for a type that is only here to be refused by name
	storage   DataType
	width     int // bytes in a file
	low, high int64
}

var typeInfos = [...]typeInfo{
	0:       {name: "undefined"},
	Float32: {"float32", singles, Float32, 4, 0, 0},
	Uint8:   {"uint8", integers, Int64, 1, 0, math.MaxUint8},
	Int8:    {"int8", integers, Int64, 1, math.MinInt8, math.MaxInt8},
	Uint16:  {"uint16", integers, Int64, 2, 0, math.MaxUint16},
	Int16:   {"int16", integers, Int64, 2, math.MinInt16, math.MaxInt16},
	Int32:   {"int32", integers, Int64, 4, math.MinInt32, math.MaxInt32},
	Int64:   {"int64", integers, Int64, 8, math.MinInt64, math.MaxInt64},
	String:  {"string", texts, String, 0, 0, 0},
	Bool:    {"bool", booleans, Int64, 1, 0, 1},
	Float16: {"float16", singles, Float32, 2, 0, 0},
	Float64: {"float64", doubles, Float64, 8, 0, 0},
	Uint32:  {"uint32", integers, Int64, 4, 0, math.MaxUint32},
	13:      {name: "uint64"},
	14:      {name: "complex64"},
	15:      {name: "complex128"},
	16:      {name: "bfloat16"},
}

func (t DataType) info() *typeInfo {
	if t < 0 || int(t) >= len(typeInfos) {
		return &typeInfos[0]
	}
	return &typeInfos[t]
}

// String returns the type's name as Go and NumPy spell it, such as "float32".
func (t DataType) String() string {
	switch {
	case t >= 0 && int(t) < len(typeInfos):
		return typeInfos[t].name
	case t.is(sequences):
		return "sequence of " + (t &^ sequenceOf).String()
	case t == mapsOf|Float32:
		return "sequence of maps"
	}
	return fmt.Sprintf("DataType(%d)", int(t))
}

// Storage names the field of a [Tensor] that holds elements of this type:
// [Float32], [Float64], [Int64] or [String].
func (t DataType) Storage() DataType { return t.info().storage }

func (t DataType) is(k kind) bool {
	return t.info().kind&k != 0 || k&sequences != 0 && (t^sequenceOf).info().kind != 0
}

func (t DataType) check() error {
	if !t.is(tensors) {
		return unsupported("data type %s", t)
	}
	return nil
}

// pick returns the choice for the storage of t.
func pick[F any](t DataType, float32s, float64s, int64s, strings F) F {
	switch t.Storage() {
	case Float32:
		return float32s
	case Float64:
		return float64s
	case Int64:
		return int64s
	}
	return strings
}

// bytes returns the memory that one element takes.
func (t DataType) bytes() int { return pick(t, 4, 8, 8, 16) }
