package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/token"

	"github.com/pipit-fn/pipit/internal/textfile"
)

// maxNodes bounds what aliases can expand to.
const maxNodes = 2_000_000

// decoder fills structs from the YAML parser's tree. The parser's own decoder
// cannot expand variables inside values alone, suggest a key, or put a line
// number on what Validate finds.
type decoder struct {
	path     string
	sections []string
	anchors  []*ast.AnchorNode
	visited  int
}

// entry is a key and its value.
type entry struct{ key, value ast.Node }

func decode(path, text string, into *Config, sections []string) error {
	file, err := textfile.ParseYAML(path, text)
	if err != nil {
		return err
	}
	d := &decoder{path: path, sections: sections}
	var body ast.Node
	for _, document := range file.Docs {
		if _, directive := document.Body.(*ast.DirectiveNode); directive || document.Body == nil {
			continue
		}
		if body != nil {
			return d.errorAt(document.Body, "a second YAML document begins here; the file must hold one")
		}
		body = document.Body
	}
	if body == nil {
		return nil
	}
	for _, anchor := range ast.Filter(ast.AnchorType, body) {
		d.anchors = append(d.anchors, anchor.(*ast.AnchorNode))
	}
	return d.value(body, body, "the file", reflect.ValueOf(into).Elem())
}

func (d *decoder) errorAt(node ast.Node, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %s", d.path, node.GetToken().Position.Line, fmt.Sprintf(format, args...))
}

// resolve looks through anchors, aliases and tags.
func (d *decoder) resolve(node ast.Node) (ast.Node, error) {
	for {
		if d.visited++; d.visited > maxNodes {
			return nil, d.errorAt(node, "aliases refer to themselves, or expand to over %d values", maxNodes)
		}
		switch n := node.(type) {
		case *ast.AnchorNode:
			node = n.Value
		case *ast.TagNode:
			if !strings.HasPrefix(n.Start.Value, "!!") { // a password would be taken for no value
				return nil, d.errorAt(n, "put a value that starts with ! in quotes")
			}
			node = n.Value
		case *ast.AliasNode:
			name, found := n.Value.GetToken().Value, false
			for _, anchor := range d.anchors { // the last before it wins
				if anchor.Name.GetToken().Value == name && anchor.GetToken().Position.Offset < n.GetToken().Position.Offset {
					node, found = anchor.Value, true
				}
			}
			if !found {
				return nil, d.errorAt(n, "no anchor comes before this alias; put a value that starts with * in quotes") // it may be a password
			}
		default:
			return node, nil
		}
	}
}

// value decodes node into target, and validates that. Errors are about name, at the line of place.
func (d *decoder) value(node, place ast.Node, name string, target reflect.Value) error {
	node, err := d.resolve(node)
	if err != nil {
		return err
	}
	if node != nil && node.Type() != ast.NullType {
		switch target.Kind() {
		case reflect.Struct, reflect.Map:
			err = d.mapping(node, name, target)
		case reflect.Pointer: // a value for which zero is not the default
			target.Set(reflect.New(target.Type().Elem()))
			return d.value(node, place, name, target.Elem())
		case reflect.Slice:
			err = d.list(node, name, target)
		default:
			if err = setScalar(node, target); err != nil {
				err = d.errorAt(place, "%s %v", name, err)
			}
		}
	}
	if v, ok := target.Interface().(interface{ Validate() error }); ok && err == nil {
		if err = v.Validate(); err != nil {
			err = d.errorAt(place, "%s: %v", name, err)
		}
	}
	return err
}

func (d *decoder) list(node ast.Node, name string, target reflect.Value) error {
	sequence, ok := node.(*ast.SequenceNode)
	if !ok {
		return d.errorAt(node, "%s must be a list, with a dash before each item", name)
	}
	target.Set(reflect.MakeSlice(target.Type(), len(sequence.Values), len(sequence.Values)))
	for i, item := range sequence.Values {
		if err := d.value(item, item, fmt.Sprintf("%s[%d]", name, i), target.Index(i)); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) mapping(node ast.Node, name string, target reflect.Value) error {
	entries, err := d.entries(node, name, 0)
	if err != nil {
		return err
	}
	if target.Kind() == reflect.Map {
		target.Set(reflect.MakeMap(target.Type()))
	}
	_, isRoot := target.Interface().(Config)
	for _, e := range entries {
		key := e.key.GetToken().Value
		if target.Kind() == reflect.Map {
			item := reflect.New(target.Type().Elem()).Elem()
			if err := d.value(e.value, e.key, key, item); err != nil {
				return err
			}
			target.SetMapIndex(reflect.ValueOf(key), item)
			continue
		}
		field, known := fieldOf(target, key)
		switch {
		case isRoot && strings.HasPrefix(key, "x-"): // a place for anchors, as in Compose
		case !field.IsValid():
			return d.errorAt(e.key, "unknown key %q in %s; %s", key, name, Suggest(key, known))
		case !isRoot || slices.Contains(d.sections, key):
			field.SetZero() // a merged value is replaced, not added to
			if err := d.value(e.value, e.key, key, field); err != nil {
				return err
			}
		}
	}
	return nil
}

// entries lists a mapping's entries, after those that it merges in with <<, so that its own win.
func (d *decoder) entries(node ast.Node, name string, depth int) ([]entry, error) {
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		return nil, d.errorAt(node, "%s must be a set of keys and values, such as name: value", name)
	}
	if depth > 16 {
		return nil, d.errorAt(node, "%s merges itself", name)
	}
	var merged, own []entry
	for _, pair := range mapping.Values {
		if next := pair.Key.GetToken().Next; next != nil && (next.Type == token.CollectEntryType || next.Type == token.MappingEndType) {
			// It may be part of a password.
			return nil, d.errorAt(pair.Key, "%s has text that is not like name: value; put a value that holds a comma in quotes", name)
		} else if !pair.Key.IsMergeKey() {
			own = append(own, entry{pair.Key, pair.Value})
			continue
		}
		sources := []ast.Node{pair.Value}
		if list, ok := pair.Value.(*ast.SequenceNode); ok {
			sources = list.Values
		}
		for _, source := range slices.Backward(sources) {
			source, err := d.resolve(source)
			if err != nil {
				return nil, err
			}
			more, err := d.entries(source, "what "+name+" merges", depth+1)
			if err != nil {
				return nil, err
			}
			merged = append(merged, more...)
		}
	}
	return append(merged, own...), nil
}

// fieldOf returns the struct's field with the given key, if any, and all its keys.
func fieldOf(target reflect.Value, key string) (field reflect.Value, known []string) {
	for _, f := range reflect.VisibleFields(target.Type()) {
		if f.Anonymous {
			continue
		}
		known = append(known, f.Tag.Get("yaml"))
		if f.Tag.Get("yaml") == key {
			field = target.FieldByIndex(f.Index)
		}
	}
	return field, known
}
