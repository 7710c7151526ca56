package broker

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
)

// appendTo renders v as Orion-LD does.
func (v value) appendTo(b []byte) []byte {
	switch {
	case v.kind == object:
		b = append(b, '{')
		for i, m := range v.members {
			if i > 0 {
				b = append(b, ',')
			}
			b = m.appendTo(append(appendString(b, m.name), ':'))
		}
		return append(b, '}')
	case v.kind == array:
		b = append(b, '[')
		for i, item := range v.items {
			if i > 0 {
				b = append(b, ',')
			}
			b = item.appendTo(b)
		}
		return append(b, ']')
	case v.kind == text:
		return appendString(b, v.text)
	case v.isFloat():
		return appendFloat(b, v.float())
	default:
		return append(b, v.text...)
	}
}

// appendFloat keeps six decimals, so a quantity as small as 1e-7 reads as 0.
func appendFloat(b []byte, f float64) []byte {
	start := len(b)
	b = strconv.AppendFloat(b, f, 'f', 6, 64)
	b = bytes.TrimSuffix(bytes.TrimRight(b, "0"), []byte("."))
	if string(b[start:]) == "-0" {
		return append(b[:start], '0')
	}
	return b
}

func appendString(b []byte, s string) []byte {
	b = append(b, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			b = append(b, '\\', c)
		case c < ' ':
			b = fmt.Appendf(b, `\u%04x`, c)
		default:
			b = append(b, c)
		}
	}
	return append(b, '"')
}

// parseJSON leaves syntax and the nesting limit to encoding/json, so that the
// decoder below can take a well-formed document for granted.
func parseJSON(data []byte) (value, error) {
	if !json.Valid(data) {
		return value{}, json.Unmarshal(data, new(json.RawMessage)) // Valid does not say what is wrong.
	}
	d := decoder{rest: data}
	v := d.value()
	return v, d.err
}

// decoder gathers the open arrays' items and objects' members on stacks, so that each is allocated once.
type decoder struct {
	rest    []byte
	items   []value
	members members
	err     error
}

func pop[S ~[]T, T any](stack *S, from int) S {
	top := slices.Clone((*stack)[from:])
	*stack = (*stack)[:from]
	return top
}

func (d *decoder) value() value {
	switch d.peek() {
	case '{':
		return d.object()
	case '[':
		from := len(d.items)
		for d.take(1); d.peek() != ']'; {
			item := d.value()
			d.items = append(d.items, item)
		}
		d.take(1)
		return value{kind: array, items: pop(&d.items, from)}
	case '"':
		return textOf(d.string())
	case 'n':
		return d.literal(null)
	case 't', 'f':
		return d.literal(boolean)
	default:
		v := d.literal(number)
		if _, err := strconv.ParseFloat(v.text, 64); err != nil {
			d.err = fmt.Errorf("the number %.40s does not fit a double", v.text)
		}
		return v
	}
}

func (d *decoder) object() value {
	from, seen := len(d.members), make(map[string]bool)
	for d.take(1); d.peek() != '}'; {
		name := d.string()
		if seen[name] {
			d.err = fmt.Errorf("an object has two members named %q", name)
		}
		seen[name] = true
		m := member{name, d.value()}
		d.members = append(d.members, m)
	}
	d.take(1)
	return value{kind: object, members: pop(&d.members, from)}
}

func (d *decoder) string() string {
	end, escaped := 1, false
	for ; d.rest[end] != '"'; end++ {
		if d.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := d.take(end + 1)
	if !escaped {
		return string(quoted[1:end])
	}
	var s string
	_ = json.Unmarshal(quoted, &s) // A well-formed string always decodes.
	return s
}

func (d *decoder) literal(k kind) value {
	end := slices.IndexFunc(d.rest, func(c byte) bool { return c <= ' ' || c == ',' || c == ']' || c == '}' })
	if end < 0 {
		end = len(d.rest)
	}
	return value{kind: k, text: string(d.take(end))}
}

// peek skips space and separators and returns the first byte of the next token.
func (d *decoder) peek() byte {
	for d.rest[0] <= ' ' || d.rest[0] == ',' || d.rest[0] == ':' {
		d.take(1)
	}
	return d.rest[0]
}

func (d *decoder) take(n int) []byte {
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}
