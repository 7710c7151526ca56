package ngsild

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Kind is the NGSI-LD type of an attribute.
type Kind string

// The kinds that every broker supports. Newer ones, such as LanguageProperty,
// are read and written under their own names.
const (
	Property     Kind = "Property"
	Relationship Kind = "Relationship"
	GeoProperty  Kind = "GeoProperty"
)

// valueMember names the JSON member that holds each kind's value.
var valueMember = map[Kind]string{
	Property: "value", GeoProperty: "value", Relationship: "object",
	"LanguageProperty": "languageMap", "VocabProperty": "vocab", "JsonProperty": "json",
	"ListProperty": "valueList", "ListRelationship": "objectList",
}

// attributeMembers are the members of an attribute, besides its value, that
// are not sub-attributes.
var attributeMembers = map[string]bool{
	"type": true, "observedAt": true, "unitCode": true, "datasetId": true, "instanceId": true,
	"objectType": true, "createdAt": true, "modifiedAt": true, "deletedAt": true,
	"previousValue": true, "previousObject": true,
}

const (
	// timeLayout stops at milliseconds: Orion-LD refuses more than six decimals
	// and returns three.
	timeLayout = "2006-01-02T15:04:05.000Z"
	// maxNesting bounds sub-attributes, each level of which is parsed again.
	maxNesting = 8
)

// Attribute is one property or relationship of an entity.
type Attribute struct {
	Kind Kind
	// Value is JSON text. A relationship's value is the id that it points to.
	Value      json.RawMessage
	ObservedAt time.Time
	UnitCode   string
	DatasetID  string
	// Sub holds the attribute's own attributes.
	Sub map[string]Attribute
	// Others holds further instances, which differ in DatasetID. The instance
	// without one, if there is such, is the Attribute itself.
	Others []Attribute
}

// NewProperty makes a property of any value that encoding/json can write. NaN
// and infinities are errors, as no broker can store them.
func NewProperty[T any](value T) (Attribute, error) {
	raw, err := json.Marshal(value)
	if err != nil {
		return Attribute{}, err
	}
	return Attribute{Kind: Property, Value: raw}, nil
}

// NewRelationship makes a relationship to the entity with the given id.
func NewRelationship(id string) Attribute {
	raw, _ := json.Marshal(id) // a string always encodes
	return Attribute{Kind: Relationship, Value: raw}
}

func (a Attribute) isNull() bool {
	return len(a.Value) == 0 || bytes.Equal(a.Value, []byte("null"))
}

// appendAttributes adds them to an object that has a member already.
func appendAttributes(b []byte, attributes map[string]Attribute) (_ []byte, err error) {
	for _, name := range slices.Sorted(maps.Keys(attributes)) {
		if err := CheckName(name); err != nil {
			return nil, err
		}
		if b, err = attributes[name].appendInstances(append(appendText(append(b, ','), name), ':')); err != nil {
			return nil, fmt.Errorf("attribute %q: %w", name, err)
		}
	}
	return b, nil
}

func (a Attribute) appendInstances(b []byte) (_ []byte, err error) {
	if len(a.Others) == 0 {
		return a.appendNormalized(b)
	}
	separator := byte('[')
	for _, instance := range append([]Attribute{a}, a.Others...) {
		if b, err = instance.appendNormalized(append(b, separator)); err != nil {
			return nil, err
		}
		separator = ','
	}
	return append(b, ']'), nil
}

func (a Attribute) appendNormalized(b []byte) ([]byte, error) {
	member, known := valueMember[a.Kind]
	switch {
	case !known:
		return nil, fmt.Errorf("%q is not a kind of attribute", a.Kind)
	case a.isNull():
		return nil, errors.New("its value is null, which brokers refuse; leave the attribute out")
	case !a.ObservedAt.IsZero() && a.ObservedAt.Unix() < 0:
		return nil, fmt.Errorf("observedAt %s is before 1970, which brokers refuse", a.ObservedAt.Format(time.RFC3339))
	}
	b = appendText(append(b, `{"type":`...), string(a.Kind))
	value := bytes.NewBuffer(append(appendText(append(b, ','), member), ':'))
	if err := json.Compact(value, a.Value); err != nil {
		return nil, fmt.Errorf("its value is not JSON: %w", err)
	}
	if b = value.Bytes(); !a.ObservedAt.IsZero() {
		b = append(a.ObservedAt.UTC().AppendFormat(append(b, `,"observedAt":"`...), timeLayout), '"')
	}
	if a.UnitCode != "" {
		b = appendText(append(b, `,"unitCode":`...), a.UnitCode)
	}
	if a.DatasetID != "" {
		b = appendText(append(b, `,"datasetId":`...), a.DatasetID)
	}
	for name := range a.Sub {
		if name == member || attributeMembers[name] {
			return nil, fmt.Errorf("%q is reserved in NGSI-LD and cannot name a sub-attribute", name)
		}
	}
	b, err := appendAttributes(b, a.Sub)
	return append(b, '}'), err
}

// parseAttribute reads one attribute in any form. Whatever is neither
// normalized nor concise is a bare value.
func parseAttribute(raw json.RawMessage, depth int) (Attribute, error) {
	if depth > maxNesting {
		return Attribute{}, fmt.Errorf("sub-attributes nest deeper than %d", maxNesting)
	}
	if members, kind := splitAttribute(raw); kind != "" {
		return parseInstance(members, kind, depth)
	}
	bare := Attribute{Kind: Property, Value: raw}
	if raw[0] != '[' {
		return bare, nil
	}
	var instances []Attribute
	for item := range parts(raw) {
		members, kind := splitAttribute(item)
		if kind == "" {
			return bare, nil
		}
		instance, err := parseInstance(members, kind, depth)
		if err != nil {
			return Attribute{}, err
		}
		instances = append(instances, instance)
	}
	if instances == nil {
		return bare, nil
	}
	i := max(0, slices.IndexFunc(instances, func(a Attribute) bool { return a.DatasetID == "" }))
	first := instances[i]
	if len(instances) > 1 {
		first.Others = slices.Delete(instances, i, i+1)
	}
	return first, nil
}

// splitAttribute returns the members and kind of a normalized or concise
// attribute, and no kind for a bare value.
func splitAttribute(raw json.RawMessage) (map[string]json.RawMessage, Kind) {
	if raw[0] != '{' {
		return nil, ""
	}
	members := readMembers(raw)
	switch kind, _ := readText(members["type"]); {
	case valueMember[Kind(kind)] != "":
		return members, Kind(kind)
	case members["type"] != nil:
		return nil, "" // such as bare GeoJSON
	case members["value"] != nil:
		return members, Property
	case members["object"] != nil:
		return members, Relationship
	}
	return nil, ""
}

func parseInstance(members map[string]json.RawMessage, kind Kind, depth int) (Attribute, error) {
	a := Attribute{Kind: kind, Value: members[valueMember[kind]]}
	if a.Value == nil {
		return a, fmt.Errorf("the %s has no %q", kind, valueMember[kind])
	}
	for name, raw := range members {
		var err error
		switch {
		case name == "observedAt":
			if a.ObservedAt.UnmarshalJSON(raw) != nil {
				err = fmt.Errorf("%s is not a time such as 2026-03-04T08:00:00.000Z", excerpt(raw))
			}
		case name == "unitCode":
			a.UnitCode, err = readText(raw)
		case name == "datasetId":
			a.DatasetID, err = readText(raw)
		case name != valueMember[kind] && !attributeMembers[name]:
			if a.Sub == nil {
				a.Sub = map[string]Attribute{}
			}
			a.Sub[name], err = parseAttribute(raw, depth+1)
		}
		if err != nil {
			return a, fmt.Errorf("%s: %w", name, err)
		}
	}
	return a, nil
}
