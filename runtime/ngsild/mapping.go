package ngsild

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"
)

var (
	entityType    = reflect.TypeFor[Entity]()
	attributeType = reflect.TypeFor[Attribute]()
)

// Mapping converts between entities and a struct type T whose fields name
// their attributes in tags:
//
//	type Pump struct {
//		ID          string   `ngsi:"id"`
//		Temperature float64  `ngsi:"temperature,unit=CEL"`
//		Pressure    *float64 `ngsi:"pressure"` // may be missing
//		Line        string   `ngsi:"line,relationship"`
//		Location    Point    `ngsi:"location,geo"` // any type whose JSON is a GeoJSON geometry
//	}
//
// A missing attribute is an error unless its field is a pointer; it never reads
// as zero. On a window, a field of the sensor's own type reads the last sample,
// and a slice of that type reads one value for each slot. A sample that is bad or
// not finite counts as missing, and so does a sensor that the gateway no longer
// writes. A [Window] field reads every sample, and an [Attribute] field whatever
// there is. T may also be [Entity] itself.
type Mapping[T any] struct{ fields []field }

type field struct {
	index      int
	name, unit string
	kind       Kind
}

// NewMapping checks T's tags.
func NewMapping[T any]() (*Mapping[T], error) {
	t := reflect.TypeFor[T]()
	m := new(Mapping[T])
	if t == entityType {
		return m, nil
	}
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("%s is not a struct with ngsi tags", t)
	}
	taken := map[string]bool{}
	for i := range t.NumField() {
		sf := t.Field(i)
		if sf.Tag.Get("ngsi") == "-" || !sf.IsExported() && sf.Tag.Get("ngsi") == "" {
			continue
		}
		f, err := parseField(sf)
		if err == nil && taken[f.name] {
			err = fmt.Errorf("another field is already tagged %q", f.name)
		}
		if err != nil {
			return nil, fmt.Errorf("%s.%s: %w", t, sf.Name, err)
		}
		taken[f.name] = true
		m.fields = append(m.fields, f)
	}
	return m, nil
}

func parseField(sf reflect.StructField) (field, error) {
	parts := strings.Split(sf.Tag.Get("ngsi"), ",")
	f := field{index: sf.Index[0], name: parts[0], kind: Property}
	for _, option := range parts[1:] {
		if unit, ok := strings.CutPrefix(option, "unit="); ok {
			f.unit = unit
		} else if f.kind = map[string]Kind{"relationship": Relationship, "geo": GeoProperty}[option]; f.kind == "" {
			return f, fmt.Errorf("unknown tag option %q; the options are relationship, geo and unit=CODE", option)
		}
	}
	switch {
	case !sf.IsExported():
		return f, errors.New("a tagged field must be exported")
	case f.name == "":
		return f, errors.New(`tag it with its attribute, as in ngsi:"temperature", or with ngsi:"-"`)
	case f.name != "id" && f.name != "type":
		return f, CheckName(f.name)
	case sf.Type.Kind() != reflect.String:
		return f, fmt.Errorf("a field tagged %q must be a string", f.name)
	}
	return f, nil
}

// Decode fills a T from an entity.
func (m *Mapping[T]) Decode(e Entity) (T, error) {
	var out T
	if same, ok := any(&out).(*Entity); ok {
		*same = Entity{e.ID, e.Type, maps.Clone(e.Attributes)}
	}
	latest := sync.OnceValue(func() Stamp {
		stamp, _ := e.Stamp()
		return stamp
	})
	for _, f := range m.fields {
		target := reflect.ValueOf(&out).Elem().Field(f.index)
		switch f.name {
		case "id":
			target.SetString(e.ID)
		case "type":
			target.SetString(e.Type)
		default:
			if err := f.decode(e, latest, target); err != nil {
				return out, fmt.Errorf("entity %s: attribute %q %w", e.ID, f.name, err)
			}
		}
	}
	return out, nil
}

// Encode makes an entity of a T. A nil pointer, slice or map is left out.
func (m *Mapping[T]) Encode(in T) (Entity, error) {
	if same, ok := any(in).(Entity); ok {
		return Entity{same.ID, same.Type, maps.Clone(same.Attributes)}, nil
	}
	e := Entity{Attributes: make(map[string]Attribute, len(m.fields))}
	for _, f := range m.fields {
		source := reflect.ValueOf(in).Field(f.index)
		switch f.name {
		case "id":
			e.ID = source.String()
		case "type":
			e.Type = source.String()
		default:
			a, err := f.encode(source)
			if err != nil {
				return e, fmt.Errorf("attribute %q: %w", f.name, err)
			}
			if !a.isNull() {
				e.Attributes[f.name] = a
			}
		}
	}
	return e, nil
}

func (f field) encode(source reflect.Value) (Attribute, error) {
	if value := reflect.Indirect(source); value.IsValid() && value.Type() == attributeType {
		return value.Interface().(Attribute), nil
	}
	a, err := NewProperty(source.Interface())
	a.Kind, a.UnitCode = f.kind, f.unit
	return a, err
}
