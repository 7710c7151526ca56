package onnx

import (
	"fmt"
	"slices"
)

// DataType is the type of a tensor's elements.
type DataType int

// The types that a model may use, numbered as ONNX numbers them.
const (
	Float32 DataType = 1
	Int64   DataType = 7
)

// typeNames goes beyond the supported types so that a refusal can name one.
var typeNames = [...]string{
	"undefined", "float32", "uint8", "int8", "uint16", "int16", "int32", "int64", "string",
	"bool", "float16", "float64", "uint32", "uint64", "complex64", "complex128", "bfloat16",
}

// String returns the type's name as Go and NumPy spell it, such as "float32".
func (t DataType) String() string {
	if t < 0 || int(t) >= len(typeNames) {
		return fmt.Sprintf("DataType(%d)", int(t))
	}
	return typeNames[t]
}

func (t DataType) check() error {
	if t != Float32 && t != Int64 {
		return unsupported("data type %s", t)
	}
	return nil
}

// width returns the size of one element in bytes.
func (t DataType) width() int {
	if t == Int64 {
		return 8
	}
	return 4
}

// A Tensor is an array of any number of dimensions, in row-major order. Its
// elements are in the field named after its [DataType], and the other is nil.
// With an empty Shape it is a scalar, which has one element.
type Tensor struct {
	Shape   []int
	Float32 []float32
	Int64   []int64
}

func (t *Tensor) clone() Tensor {
	return Tensor{Shape: slices.Clone(t.Shape), Float32: slices.Clone(t.Float32), Int64: slices.Clone(t.Int64)}
}

func (t *Tensor) bytes() int {
	return len(t.Float32)*Float32.width() + len(t.Int64)*Int64.width()
}

// element is the Go type behind a DataType.
type element interface{ float32 | int64 }

func typeOf[T element]() DataType {
	if _, ok := any(T(0)).(float32); ok {
		return Float32
	}
	return Int64
}

// storage returns the field of t that holds elements of type T.
func storage[T element](t *Tensor) *[]T {
	if field, ok := any(&t.Float32).(*[]T); ok {
		return field
	}
	return any(&t.Int64).(*[]T)
}

func elements[T element](t *Tensor) []T {
	return *storage[T](t)
}

// checkElements returns an error unless t holds exactly the elements that its shape
// calls for, all of the given type.
func checkElements(typ DataType, t *Tensor) error {
	size, err := checkedSize(t.Shape)
	if err != nil {
		return err
	}
	own, other := len(t.Float32), len(t.Int64)
	if typ == Int64 {
		own, other = other, own
	}
	if other > 0 {
		return fmt.Errorf("got elements of another type, want only %s", typ)
	}
	if own != size {
		return fmt.Errorf("got %d elements, want %d for shape %s", own, size, formatShape(t.Shape))
	}
	return nil
}
