package faas

import (
	"context"
	"reflect"
	"slices"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/internal/stateform"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const contentText, contentBytes = "text/plain; charset=utf-8", "application/octet-stream"

// step is a handler on Skylark values, which a bundle can run in its own sandbox.
type step struct {
	in, out reflect.Type
	// inner names the members that a chain adds.
	inner []string
	// run returns the step's output. A chain adds those of its inner steps to members.
	run func(ctx context.Context, input []byte, members map[string][]byte) ([]byte, error)
}

// Step makes a step of a workflow, with atomic Skylark state. It reads the state
// whose key is in the [host.HeaderStateKey] header or, as a run's first step, the request's
// body. It stores its output and answers with the new key. A []byte is stored as
// it is, a [Binary] type as it chooses, and any other type as JSON. A struct with ngsi
// tags also reads the entity that a trigger sends, as with [OnEntity].
func Step[In, Out any](name string, handler func(context.Context, In) (Out, error), options ...Option) *Function {
	run := onBytes(handler, stepDecoder[In](), stateform.Encode[Out])
	f := newStep(name, false, &step{
		in: reflect.TypeFor[In](), out: reflect.TypeFor[Out](),
		run: func(ctx context.Context, input []byte, _ map[string][]byte) ([]byte, error) {
			return run(withFunction(ctx, name), input)
		},
	})
	return f.with(options)
}

// Binary is implemented by a pointer to a step's input or output that has a stored
// form of its own. It suits large values, which JSON would swell and copy.
type Binary interface {
	EncodeState() ([]byte, error)
	// DecodeState may keep parts of data until the handler returns, and pass them on in
	// its output. It must not change them: the host, a sibling or the bundle shares them.
	DecodeState(data []byte) error
}

// Reads names the member that a [Step] takes when its input is a bundle: the
// output of the step with that name. By default a child of a [Parent] takes the
// member with its own name, and any other step the output of the bundle itself.
func Reads(member string) Option {
	return func(f *Function) {
		if f.step == nil {
			f.misuse("Reads applies only to Step")
		}
		f.reads = member
	}
}

func newStep(name string, bundled bool, s *step) *Function {
	f := &Function{name: name, kind: host.KindStep, contentType: contentText, step: s}
	f.serve = func(ctx context.Context, c *call) ([]byte, error) {
		return c.runSteps(ctx, []string{f.reads}, func(inputs []host.StepInput) (host.StepOutput, error) {
			if inputs[0].Skipped {
				return host.StepOutput{}, ErrSkip
			}
			members := map[string][]byte{}
			value, err := s.run(ctx, inputs[0].Value, members)
			if !bundled {
				return host.StepOutput{Value: value}, err
			}
			members[name] = value
			return host.StepOutput{Members: members}, err
		})
	}
	return f
}

func stepDecoder[T any]() func([]byte) (T, error) {
	t := reflect.TypeFor[T]()
	mapping, err := ngsild.NewMapping[T]()
	if err != nil || !slices.ContainsFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.Tag.Get("ngsi") != "" }) {
		return decodeValue[T]
	}
	return func(data []byte) (T, error) {
		if e, err := decodeJSON[ngsild.Entity](data); err == nil && e.ID != "" && len(e.Attributes) > 0 {
			return mapping.Decode(e)
		}
		return decodeValue[T](data)
	}
}

func decodeValue[T any](data []byte) (T, error) { return stateform.Decode(data, decodeJSON[T]) }
