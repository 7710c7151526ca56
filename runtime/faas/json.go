package faas

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/pipit-fn/pipit/runtime/host"
)

const contentJSON = "application/json"

// JSON makes a function that reads its input from the request's body and writes
// its output as the response's. An empty body is accepted only if In is a
// pointer or struct{}.
func JSON[In, Out any](name string, handler func(context.Context, In) (Out, error), options ...Option) *Function {
	run := onBytes(handler, decodeJSON[In], func(out Out) ([]byte, error) { return json.Marshal(out) })
	f := &Function{name: name, kind: host.KindJSON, contentType: contentJSON}
	f.serve = func(ctx context.Context, c *call) ([]byte, error) {
		return c.once(ctx, func() ([]byte, error) { return run(ctx, c.body) })
	}
	return f.with(options)
}

// onBytes reduces a typed handler to one on bytes.
func onBytes[In, Out any](
	handler func(context.Context, In) (Out, error),
	decode func([]byte) (In, error),
	encode func(Out) ([]byte, error),
) func(context.Context, []byte) ([]byte, error) {
	return func(ctx context.Context, data []byte) ([]byte, error) {
		in, err := decode(data)
		if err != nil {
			return nil, badInput(err)
		}
		out, err := handler(ctx, in)
		if err != nil {
			return nil, err
		}
		if data, err = encode(out); err != nil {
			return nil, unencodable(err)
		}
		return data, nil
	}
}

func decodeJSON[T any](data []byte) (T, error) {
	var value T
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\uFEFF")))
	if len(data) == 0 || string(data) == "null" {
		if t := reflect.TypeFor[T](); t.Kind() == reflect.Pointer || t.Size() == 0 {
			return value, nil
		}
		return value, errors.New("the input is empty; send JSON")
	}
	var err error
	if own, ok := any(&value).(json.Unmarshaler); ok && json.Valid(data) {
		err = own.UnmarshalJSON(data) // which spares a second pass, to find the value's end
	} else {
		err = json.Unmarshal(data, &value)
	}
	if err == nil {
		return value, nil
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return value, fmt.Errorf("the input is not JSON: %w at byte %d", err, syntax.Offset)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mismatch.Field != "" {
		return value, fmt.Errorf("the input's %q is a %s, which does not fit %s", mismatch.Field, mismatch.Value, mismatch.Type)
	}
	return value, err
}

func unencodable(err error) error {
	return Permanent(fmt.Errorf("the handler's output cannot be encoded: %w", err))
}
