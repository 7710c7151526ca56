package broker

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A kind is a JSON type. The zero kind is that of a member that is not there.
type kind uint8

const (
	absent kind = iota
	null
	boolean
	number
	text
	array
	object
)

func (k kind) String() string {
	return [...]string{"missing", "null", "a boolean", "a number", "a string", "an array", "an object"}[k]
}

// A value is a JSON value. Unlike a decoded map it keeps members in order and
// tells integers from floats, both of which show in Orion-LD's output. Nothing
// changes a value once it is stored, so readers share it without a lock.
type value struct {
	kind    kind
	text    string // a string's content, or any other scalar as it was written
	items   []value
	members members
}

type member struct {
	name string
	value
}

type members []member

func textOf(s string) value       { return value{kind: text, text: s} }
func intOf(n int) value           { return value{kind: number, text: strconv.Itoa(n)} }
func boolOf(b bool) value         { return value{kind: boolean, text: strconv.FormatBool(b)} }
func objectOf(ms ...member) value { return value{kind: object, members: ms} }

func arrayOf[T any](items []T, convert func(T) value) value {
	v := value{kind: array, items: make([]value, len(items))}
	for i, item := range items {
		v.items[i] = convert(item)
	}
	return v
}

// get returns the named member of an object, or the zero value.
func (v value) get(name string) value { return v.members.get(name) }

func (v value) has(name string) bool { return v.get(name).kind != absent }

func (v value) isTrue() bool { return v.kind == boolean && v.text == "true" }

func (v value) isFloat() bool { return v.kind == number && strings.ContainsAny(v.text, ".eE") }

// float returns a number's value, and 0 for the zero value.
func (v value) float() float64 {
	f, _ := strconv.ParseFloat(v.text, 64) // The range was checked on the way in.
	return f
}

// want reports an error, about the thing called what, unless v is of kind k.
func (v value) want(k kind, what string) error {
	if v.kind != k {
		return fmt.Errorf("%s must be %s, but is %s", what, k, v.kind)
	}
	return nil
}

func (ms members) get(name string) value {
	for i := range ms {
		if ms[i].name == name {
			return ms[i].value
		}
	}
	return value{}
}

// hasAny reports whether a member has one of the names.
func (ms members) hasAny(names []string) bool {
	return slices.ContainsFunc(ms, func(m member) bool { return slices.Contains(names, m.name) })
}

// with returns a copy of ms in which each update takes the place of its
// namesake, or else goes at the end.
func (ms members) with(updates ...member) members {
	merged := append(make(members, 0, len(ms)+len(updates)), ms...)
	index := make(map[string]int, len(ms))
	for i, m := range ms {
		index[m.name] = i
	}
	for _, u := range updates {
		if i, ok := index[u.name]; ok {
			merged[i] = u
		} else {
			merged = append(merged, u)
		}
	}
	return merged
}

func (ms members) without(names ...string) members {
	return slices.DeleteFunc(slices.Clone(ms), func(m member) bool { return slices.Contains(names, m.name) })
}
