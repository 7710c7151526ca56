package onnx

import (
	"fmt"
	"slices"
)

// A Tensor is an array of any number of dimensions, in row-major order. With an
// empty Shape it is a scalar, which has one element. Its elements are in one of
// the four fields, and the others are empty.
type Tensor struct {
	Shape []int
	// Float32 also holds float16.
	Float32 []float32
	// Int64 holds every type of integer, and bool as 0 and 1.
	Int64   []int64
	Float64 []float64
	String  []string
}

// set makes t a copy of from, in the memory that t has if that is enough.
func (t *Tensor) set(from *Tensor) {
	t.Shape = append(t.Shape[:0], from.Shape...)
	t.Float32 = append(t.Float32[:0], from.Float32...)
	t.Int64 = append(t.Int64[:0], from.Int64...)
	t.Float64 = append(t.Float64[:0], from.Float64...)
	t.String = append(t.String[:0], from.String...)
}

func (t *Tensor) equal(other *Tensor) bool {
	return slices.Equal(t.Float32, other.Float32) && slices.Equal(t.Int64, other.Int64) &&
		slices.Equal(t.Float64, other.Float64) && slices.Equal(t.String, other.String)
}

func (t *Tensor) size() int {
	return len(t.Float32) + len(t.Int64) + len(t.Float64) + len(t.String)
}

// The Go types behind the data types.
type (
	float   interface{ float32 | float64 }
	number  interface{ float | int64 }
	element interface{ number | string }
)

// storage returns the field of t that holds elements of type T.
func storage[T element](t *Tensor) *[]T {
	for _, field := range [...]any{&t.Float32, &t.Int64, &t.Float64} {
		if field, ok := field.(*[]T); ok {
			return field
		}
	}
	return any(&t.String).(*[]T)
}

// checkElements returns an error unless t holds exactly the elements that its shape
// calls for, all of the given type.
func checkElements(typ DataType, t *Tensor) error {
	size, err := checkedSize(t.Shape)
	if err != nil {
		return err
	}
	own := pick(typ, len(t.Float32), len(t.Float64), len(t.Int64), len(t.String))
	if t.size() > own {
		return fmt.Errorf("got elements of another type, want only %s", typ.Storage())
	}
	if own != size {
		return fmt.Errorf("got %d elements, want %d for shape %s", own, size, formatShape(t.Shape))
	}
	info := typ.info()
	for _, v := range t.Int64 {
		if v < info.low || v > info.high {
			return fmt.Errorf("%d is out of range for %s", v, typ)
		}
	}
	return nil
}

// part returns the elements from first on that make a tensor of the given shape.
func (t Tensor) part(first int, shape []int) Tensor {
	end := first + product(shape)
	return Tensor{slices.Clone(shape), span(t.Float32, first, end), span(t.Int64, first, end), span(t.Float64, first, end), span(t.String, first, end)}
}

func span[T element](s []T, first, end int) []T {
	if len(s) == 0 {
		return nil
	}
	return s[first:end:end]
}
