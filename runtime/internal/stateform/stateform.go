// Package stateform gives a step's value its stored form, for the step and for its test.
package stateform

import (
	"bytes"
	"encoding/json"
	"reflect"
)

// binary is faas.Binary.
type binary interface {
	EncodeState() ([]byte, error)
	DecodeState(data []byte) error
}

// Encode returns bytes as they are, a faas.Binary in its own form, and anything else as JSON.
func Encode[T any](value T) ([]byte, error) {
	if raw, ok := any(value).([]byte); ok {
		return raw, nil
	} else if own, ok := binaryOf(&value); ok {
		return own.EncodeState()
	}
	return json.Marshal(value)
}

// Decode reverses [Encode], and leaves JSON to fromJSON. Bytes are copied, since
// the host, a sibling or the bundle still holds the original.
func Decode[T any](data []byte, fromJSON func([]byte) (T, error)) (value T, err error) {
	if raw, ok := any(&value).(*[]byte); ok {
		*raw = bytes.Clone(data)
		return value, nil
	} else if own, ok := binaryOf(&value); ok {
		err = own.DecodeState(data)
		return value, err
	}
	return fromJSON(data)
}

// binaryOf serves a handler that takes or returns the pointer as well as one that
// uses the value. A nil pointer becomes one to the zero value.
func binaryOf[T any](value *T) (binary, bool) {
	if t := reflect.TypeFor[T](); t.Kind() == reflect.Pointer && t.Implements(reflect.TypeFor[binary]()) {
		if pointer := reflect.ValueOf(value).Elem(); pointer.IsNil() {
			pointer.Set(reflect.New(t.Elem()))
		}
		return any(*value).(binary), true
	}
	own, ok := any(value).(binary)
	return own, ok
}
