package onnx

import (
	"errors"
	"runtime"
	"slices"
	"sync"
)

// A program is a compiled model, with the plans that no call is using.
type program struct {
	graph     *graph
	types     []DataType // of the inputs
	constants []*value   // by slot; nil for the other values
	limits    limits

	mu   sync.Mutex
	idle []*plan // the last was used last
}

func (p *program) run(outputs, inputs []Tensor) error {
	current, err := p.take(inputs), errStale
	if current != nil {
		err = current.replay(inputs)
	}
	if errors.Is(err, errStale) {
		current = newPlan(slices.Clone(p.constants), p.limits)
		if err := current.record(p.graph, p.types, inputs); err != nil {
			return err
		}
	} else if err != nil {
		p.put(current)
		return err
	}
	for i, v := range current.outputs {
		outputs[i].set(&v.Tensor)
	}
	p.put(current)
	return nil
}

// take returns an idle plan for inputs of these shapes, or nil.
func (p *program) take(inputs []Tensor) *plan {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, idle := range slices.Backward(p.idle) {
		if idle.fits(inputs) {
			p.idle = slices.Delete(p.idle, i, i+1)
			return idle
		}
	}
	return nil
}

// maxIdle leaves room for a plan on each processor, and for some other shapes.
var maxIdle = 16 + runtime.NumCPU()

// put keeps a plan, and drops the oldest until together they are within the limit of one.
func (p *program) put(used *plan) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, used)
	var bytes int64
	for i, idle := range slices.Backward(p.idle) {
		if bytes += idle.memory.spent; bytes > p.limits.memory || len(p.idle)-i > maxIdle {
			p.idle = slices.Delete(p.idle, 0, i+1)
			return
		}
	}
}
