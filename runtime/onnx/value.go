package onnx

// A value is a tensor of a plan. Its shape and its place in memory never change.
type value struct {
	Tensor
	typ DataType
	// fixed says that the elements are the same in every replay.
	fixed  bool
	buffer *buffer  // nil for a constant
	items  []*value // of a sequence
}

func elements[T element](v *value) []T { return *storage[T](&v.Tensor) }

func (v *value) rank() int { return len(v.Shape) }

// view returns the elements of v from first on under another shape, without copying them.
func (v *value) view(first int, shape ...int) *value {
	sizeOf(shape)
	return &value{Tensor: v.part(first, shape), typ: v.typ, fixed: v.fixed, buffer: v.buffer}
}

func (v *value) reshaped(shape ...int) *value {
	require(sizeOf(shape) == v.size(), "cannot reshape %v to %v", v.Shape, shape)
	return v.view(0, shape...)
}

// single returns v as a scalar.
func (v *value) single() *value {
	require(v.size() == 1, "got shape %v, want a single value", v.Shape)
	return v.view(0)
}

// vector returns a constant of one dimension, which keeps data.
func vector[T element](typ DataType, data []T) *value {
	v := &value{Tensor: Tensor{Shape: []int{len(data)}}, typ: typ, fixed: true}
	*storage[T](&v.Tensor) = data
	return v
}

// scalar returns a constant number.
func scalar(typ DataType, x float64) *value {
	return pick(typ, vector(typ, []float32{float32(x)}), vector(typ, []float64{x}), vector(typ, []int64{int64(x)}), vector(typ, []string{""})).single()
}
