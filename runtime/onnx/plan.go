package onnx

import (
	"errors"
	"fmt"
	"slices"
)

// A plan is the record of one run, which can be replayed on other inputs of the
// same shapes. All that depends on shapes and constants alone was done once, and
// loops are unrolled. What is left is a list of actions on memory that the plan
// owns, so it serves one call at a time.
type plan struct {
	inputs, outputs []*value
	actions         []action
	memory          budget

	// These are for recording.
	slots         []*value
	label         string // of the node being run
	free          []*buffer
	tables        map[tableKey][]int32
	work, maxWork int64
}

type action struct {
	label string
	run   func()
}

// errStale ends a replay in which a value that shaped the plan has changed.
var errStale = errors.New("the plan is stale")

func newPlan(slots []*value, l limits) *plan {
	return &plan{slots: slots, memory: budget{limit: l.memory}, maxWork: l.work, tables: map[tableKey][]int32{}}
}

func (p *plan) fits(inputs []Tensor) bool {
	for i, v := range p.inputs {
		if !slices.Equal(v.Shape, inputs[i].Shape) {
			return false
		}
	}
	return true
}

func (p *plan) record(g *graph, types []DataType, inputs []Tensor) error {
	err := attempt(func() {
		p.label = "taking the inputs"
		c := &call{plan: p} // it never ends, so the inputs keep their memory
		for i := range inputs {
			v := c.tensor(types[i], inputs[i].Shape...)
			v.set(&inputs[i])
			p.inputs = append(p.inputs, c.narrowed(v))
		}
		p.outputs = g.run(p, p.inputs)
		p.label = "returning the outputs"
		for _, v := range p.outputs {
			p.spend(v.size() * v.typ.bytes())
		}
	})
	if err != nil {
		return fmt.Errorf("%s: %w", p.label, err)
	}
	p.slots, p.free, p.tables = nil, nil, nil
	return nil
}

func (p *plan) replay(inputs []Tensor) error {
	for i, v := range p.inputs {
		v.set(&inputs[i])
	}
	next := 0
	err := attempt(func() {
		for ; next < len(p.actions); next++ {
			p.actions[next].run()
		}
	})
	if err != nil {
		return fmt.Errorf("%s: %w", p.actions[next].label, err)
	}
	return nil
}

func (p *plan) spend(bytes int) { must(p.memory.spend(bytes)) }

// charge meters the work of count times each operations, before they are done.
func (p *plan) charge(count, each int) {
	if p.work += int64(count) * int64(each); p.work > p.maxWork {
		fail("needs more than the limit of %d operations", p.maxWork)
	}
}
