package faas

import (
	"slices"

	"github.com/pipit-fn/pipit/runtime/host"
)

// Either deploys a function and a [Step] of the same name as one. A call with the
// header [host.HeaderStateKey], or from a workflow, goes to the step, and any other to the
// function. In a bundle it is the step.
func Either(function, step *Function) *Function {
	switch {
	case function.kind == host.KindStep || function.asStep != nil || step.kind != host.KindStep:
		function.misuse("Either takes a function made by JSON or OnEntity, and then a step")
	case function.name != step.name:
		function.misuse("Either needs a step of the same name, not %s", step.name)
	}
	both := *function
	both.asStep, both.step, both.reads = step, step.step, step.reads
	both.starts = slices.Concat(function.starts, step.starts)
	return &both
}

// function returns the one that serves the call.
func (c *call) function() *Function {
	if fn := c.instance.fn; fn.asStep != nil && (c.stateKey != "" || c.run != nil) {
		return fn.asStep
	}
	return c.instance.fn
}
