// Package stateform finds a value's own stored form, for a step and for its test.
package stateform

import "reflect"

// Binary is faas.Binary.
type Binary interface {
	EncodeState() ([]byte, error)
	DecodeState(data []byte) error
}

// Of serves a handler that takes or returns the pointer as well as one that
// uses the value. A nil pointer becomes one to the zero value.
func Of[T any](value *T) (Binary, bool) {
	if t := reflect.TypeFor[T](); t.Kind() == reflect.Pointer && t.Implements(reflect.TypeFor[Binary]()) {
		if pointer := reflect.ValueOf(value).Elem(); pointer.IsNil() {
			pointer.Set(reflect.New(t.Elem()))
		}
		return any(*value).(Binary), true
	}
	own, ok := any(value).(Binary)
	return own, ok
}
