// Package faas turns an ordinary Go function into a serverless one.
//
// Every handler is a func(context.Context, In) (Out, error). The constructor
// says where its input comes from and where its output goes:
//
//   - [JSON]: the request's body and the response's;
//   - [OnEntity]: an NGSI-LD entity, and a companion entity in the broker;
//   - [Step]: the previous step's Skylark state, and its own;
//   - [Bundle], [Chain] and [Parent]: several steps, with one read and one write;
//   - [Either]: a function and a step under one name.
//
// Constructors are meant for package-level variables, and panic on a mistake in
// the program itself, such as a bad name or tag. A host serves the result through
// a [host.Instance]. Neither package, nor ngsild, imports more than the standard library.
package faas

import (
	"context"
	"fmt"

	"github.com/pipit-fn/pipit/runtime/host"
)

// Function is a handler with its name and options, ready for any host.
type Function struct {
	name string
	kind host.Kind
	// serve returns the body of a successful response.
	serve       func(context.Context, *call) ([]byte, error)
	contentType string
	starts      []startHook

	resultType string // set by OnEntity
	step       *step  // set by Step and Bundle
	reads      string
	asStep     *Function // set by Either
}

type startHook struct {
	function string
	run      func(context.Context) error
}

// Name is the name under which the function is deployed and called.
func (f *Function) Name() string { return f.name }

// An Option adjusts a function.
type Option func(*Function)

// OnStart adds a hook that each instance runs before it reports ready: the place
// to load a model. While it fails, calls get a 503 and each tries it again.
// Its context ends with the start; give lasting work [context.WithoutCancel].
func OnStart(hook func(context.Context) error) Option {
	return func(f *Function) { f.starts = append(f.starts, startHook{f.name, hook}) }
}

// with checks f's name and applies the options.
func (f *Function) with(options []Option) *Function {
	if err := host.CheckName(f.name); err != nil {
		panic("faas: " + err.Error())
	}
	for _, option := range options {
		option(f)
	}
	return f
}

func (f *Function) misuse(format string, args ...any) {
	panic(fmt.Sprintf("faas: function %s: ", f.name) + fmt.Sprintf(format, args...))
}
