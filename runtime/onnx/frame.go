package onnx

import (
	"fmt"
	"slices"
)

// A program is a compiled graph. It never changes, so all calls share it.
type program struct {
	values          []Tensor // by slot; only the initializers are filled in
	steps           []step
	inputs, outputs []int // slots
}

// A step is a compiled node.
type step struct {
	label           string
	kernel          kernel
	inputs, outputs []int // slots
}

// omitted is the slot of an optional input that a node leaves out.
const omitted = -1

// A kernel computes one node. Types were checked at load, but shapes vary from
// call to call and are the kernel's to check. It must not write to its inputs
// or to anything it captured, since other goroutines read both.
//
// A kernel makes each output either always with [allocate] or always by sharing
// another tensor's elements. Mixing the two would reuse shared memory.
type kernel func(c *call) error

// A call binds a kernel to the tensors of one frame.
type call struct {
	in, out []*Tensor // an omitted input is nil
	frame   *frame
}

// A frame is the working memory of one run at a time. Each slot keeps its
// buffer between runs.
type frame struct {
	program *program
	values  []Tensor // by slot
	calls   []call   // by step
	memory  budget   // what this run has asked for, whether or not it was reused
	grown   int      // bytes allocated over all runs
}

func newFrame(p *program) *frame {
	f := &frame{program: p, values: slices.Clone(p.values), calls: make([]call, len(p.steps))}
	for i, s := range p.steps {
		f.calls[i] = call{in: f.tensors(s.inputs), out: f.tensors(s.outputs), frame: f}
	}
	return f
}

func (f *frame) tensors(slots []int) []*Tensor {
	tensors := make([]*Tensor, len(slots))
	for i, slot := range slots {
		if slot != omitted {
			tensors[i] = &f.values[slot]
		}
	}
	return tensors
}

func (f *frame) run(inputs []Tensor) ([]Tensor, error) {
	f.memory = budget{limit: maxRunBytes}
	for i, slot := range f.program.inputs {
		f.values[slot] = inputs[i]
	}
	for i := range f.calls {
		s := &f.program.steps[i]
		if err := s.kernel(&f.calls[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", s.label, err)
		}
	}
	results := make([]Tensor, len(f.program.outputs))
	for i, slot := range f.program.outputs {
		if err := f.memory.spend(f.values[slot].bytes()); err != nil {
			return nil, fmt.Errorf("returning the outputs %w", err)
		}
		results[i] = f.values[slot].clone()
	}
	return results, nil
}

// reusable reports whether the frame is small enough to keep. Runs that each
// enlarge different slots could otherwise add up to far more than one may use.
func (f *frame) reusable() bool {
	return f.grown <= maxRunBytes
}

// allocate gives output i a shape and returns its elements. They hold whatever
// the last run left, so the kernel must set them all.
func allocate[T element](c *call, i int, shape []int) ([]T, error) {
	size, err := checkedSize(shape)
	if err != nil {
		return nil, err
	}
	bytes := size * typeOf[T]().width()
	if err := c.frame.memory.spend(bytes); err != nil {
		return nil, err
	}
	out := c.out[i]
	out.Shape = append(out.Shape[:0], shape...)
	data := storage[T](out)
	if *data == nil || cap(*data) < size {
		*data = make([]T, size)
		c.frame.grown += bytes
	}
	*data = (*data)[:size]
	return *data, nil
}

// view makes the first output the first input's elements under another shape of
// the same size, without copying them.
func (c *call) view(shape []int) {
	in, out := c.in[0], c.out[0]
	*out = Tensor{Shape: append(out.Shape[:0], shape...), Float32: in.Float32, Int64: in.Int64}
}
