// Command schema writes the JSON Schema of pipit.yaml, from the types that the file is read into.
//
//	go run ./internal/schema > pipit.schema.json
package main

import (
	"encoding"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"time"

	"github.com/pipit-fn/pipit/internal/config"
)

// node is the part of JSON Schema, draft 7, that is used. Editors know that draft best.
type node struct {
	Schema      string           `json:"$schema,omitempty"`
	Title       string           `json:"title,omitempty"`
	Description string           `json:"description,omitempty"`
	AnyOf       []*node          `json:"anyOf,omitempty"`
	Ref         string           `json:"$ref,omitempty"`
	Type        []string         `json:"type,omitempty"`
	Enum        []string         `json:"enum,omitempty"`
	Pattern     string           `json:"pattern,omitempty"`
	Items       *node            `json:"items,omitempty"`
	Properties  map[string]*node `json:"properties,omitempty"`
	Patterns    map[string]*node `json:"patternProperties,omitempty"`
	Others      *bool            `json:"additionalProperties,omitempty"`
	Definitions map[string]*node `json:"definitions,omitempty"`
}

func main() {
	text, err := generate(".")
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "schema:", err)
		os.Exit(1)
	}
}

func generate(root string) ([]byte, error) {
	s := &sources{root: root}
	file := describe(reflect.TypeFor[config.Config](), s)
	file.Schema, file.Title, file.Patterns = "http://json-schema.org/draft-07/schema#", "pipit.yaml", map[string]*node{"^x-": {}}
	variable := text(`\$\{[^}]+\}`)
	file.Definitions = map[string]*node{
		"text":     {Type: []string{"string", "number", "boolean", "null"}}, // a name such as 007 stays text
		"variable": variable,
		"duration": {AnyOf: []*node{text(`^ *([0-9.]+ *(ns|us|µs|ms|s|m|h) *)+$`), variable}},
		"integer":  {AnyOf: []*node{{Type: []string{"integer"}}, variable}},
		"number":   {AnyOf: []*node{{Type: []string{"number"}}, variable}},
		"boolean":  {AnyOf: []*node{{Type: []string{"boolean"}}, {Enum: []string{"yes", "no", "on", "off"}}, variable}},
	}
	out, err := json.MarshalIndent(file, "", "\t")
	if s.err != nil {
		return nil, s.err
	}
	return append(out, '\n'), err
}

func text(pattern string) *node { return &node{Type: []string{"string"}, Pattern: pattern} }

func defined(name string) *node { return &node{Ref: "#/definitions/" + name} }

// describe follows the decoder of package config.
func describe(t reflect.Type, s *sources) *node {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return describe(t.Elem(), s)
	case kind == reflect.Slice:
		return &node{Type: []string{"array", "null"}, Items: describe(t.Elem(), s)}
	case kind == reflect.Map:
		return &node{Type: []string{"object", "null"}, Patterns: map[string]*node{"": describe(t.Elem(), s)}}
	case kind == reflect.Struct:
		return describeKeys(t, s)
	case t == reflect.TypeFor[time.Duration]():
		return defined("duration")
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
	case kind == reflect.Int:
		return defined("integer")
	case kind == reflect.Float64:
		return defined("number")
	case kind == reflect.Bool:
		return defined("boolean")
	case len(s.of(t).constants) > 0:
		return &node{AnyOf: []*node{{Enum: s.of(t).constants}, defined("variable")}}
	}
	return defined("text")
}

func describeKeys(t reflect.Type, s *sources) *node {
	n := &node{Type: []string{"object", "null"}, Properties: map[string]*node{}, Others: new(false)}
	for _, f := range reflect.VisibleFields(t) {
		if key := f.Tag.Get("yaml"); !f.Anonymous {
			owner := t
			if len(f.Index) > 1 {
				owner = t.FieldByIndex(f.Index[:len(f.Index)-1]).Type
			}
			n.Properties[key] = describe(f.Type, s)
			n.Properties[key].Description = s.of(owner).comments[f.Name]
		}
	}
	return n
}
