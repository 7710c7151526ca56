package faas

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/pipit-fn/pipit/runtime/host"
)

// Bundle chains steps in one sandbox, with bundled Skylark state: each takes the
// output of the one before, and all outputs are stored in one write. The last is
// the bundle's own, which the next step reads.
//
// The bundle's name is its steps' names joined by hyphens. It panics unless each
// step's output type is the next one's input type.
func Bundle(steps ...*Function) *Function { return Chain(strings.Join(namesOf(steps), "-"), steps...) }

func namesOf(steps []*Function) []string {
	names := make([]string, len(steps))
	for i, s := range steps {
		names[i] = s.name
	}
	return names
}

// Chain is a [Bundle] with a name of your choice, which stays as steps come and go.
func Chain(name string, steps ...*Function) *Function {
	if len(steps) < 2 {
		panic("faas: a bundle needs at least two steps")
	}
	chain := &step{run: func(ctx context.Context, value []byte, members map[string][]byte) ([]byte, error) {
		for i, s := range steps {
			var err error
			if value, err = s.step.run(ctx, value, members); err != nil {
				return nil, fmt.Errorf("%s: %w", s.name, err)
			}
			if i < len(steps)-1 {
				members[s.name] = value
			}
		}
		return value, nil
	}}
	f := newStep(name, true, chain).with(nil)
	f.adopt(steps)
	for i, next := range steps[1:] {
		if previous := steps[i]; previous.step.out != next.step.in {
			f.misuse("%s returns %s, but %s takes %s", previous.name, previous.step.out, next.name, next.step.in)
		}
	}
	chain.inner = namesOf(steps[:len(steps)-1])
	for _, s := range steps {
		chain.inner = slices.Concat(chain.inner, s.step.inner)
	}
	chain.in, chain.out, f.reads = steps[0].step.in, steps[len(steps)-1].step.out, steps[0].reads
	return f
}

// Parent runs its children one after another in one sandbox, with bundled Skylark
// state: each takes its own member of the input bundle (see [Reads]), and all
// outputs are stored in one write. An input that is not a bundle goes to every
// child. A child that skips leaves no output, and the steps that read it skip in
// turn; if all do, so does the parent.
func Parent(name string, children ...*Function) *Function {
	f := (&Function{name: name, kind: host.KindStep, contentType: contentText}).with(nil)
	if len(children) == 0 {
		f.misuse("a parent needs at least one child")
	}
	f.adopt(children)
	wanted := make([]string, len(children))
	for i, child := range children {
		wanted[i] = cmp.Or(child.reads, child.name)
	}
	f.serve = func(ctx context.Context, c *call) ([]byte, error) {
		return c.runSteps(ctx, wanted, func(inputs []host.StepInput) (host.StepOutput, error) {
			output, outcome := host.StepOutput{Members: map[string][]byte{}}, ErrSkip
			for i, child := range children {
				value, err := []byte(nil), ErrSkip
				if !inputs[i].Skipped {
					value, err = child.step.run(ctx, inputs[i].Value, output.Members)
				}
				if errors.Is(err, ErrSkip) {
					output.Skipped = append(append(output.Skipped, child.name), child.step.inner...)
					continue
				} else if err != nil {
					return host.StepOutput{}, fmt.Errorf("%s: %w", child.name, err)
				}
				output.Members[child.name], outcome = value, nil
			}
			return output, outcome
		})
	}
	return f
}

// adopt checks that the steps can share f's sandbox, and takes over their start hooks.
func (f *Function) adopt(steps []*Function) {
	seen := map[string]bool{f.name: true}
	for _, s := range steps {
		if s.step == nil {
			f.misuse("%s was not made by Step or Bundle", s.name)
		}
		if seen[s.name] {
			f.misuse("the name %s is used twice, so one output would replace the other", s.name)
		}
		seen[s.name] = true
		f.starts = append(f.starts, s.starts...)
	}
}
