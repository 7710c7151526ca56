package ngsild

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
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

func addAttributes(members map[string]any, attributes map[string]Attribute) error {
	for name, a := range attributes {
		if err := CheckName(name); err != nil {
			return err
		}
		var instances []any
		for _, instance := range append([]Attribute{a}, a.Others...) {
			normal, err := instance.normalized()
			if err != nil {
				return fmt.Errorf("attribute %q: %w", name, err)
			}
			instances = append(instances, normal)
		}
		members[name] = instances
		if len(instances) == 1 {
			members[name] = instances[0]
		}
	}
	return nil
}

func (a Attribute) normalized() (map[string]any, error) {
	member, known := valueMember[a.Kind]
	switch {
	case !known:
		return nil, fmt.Errorf("%q is not a kind of attribute", a.Kind)
	case a.isNull():
		return nil, errors.New("its value is null, which brokers refuse; leave the attribute out")
	case !a.ObservedAt.IsZero() && a.ObservedAt.Unix() < 0:
		return nil, fmt.Errorf("observedAt %s is before 1970, which brokers refuse", a.ObservedAt.Format(time.RFC3339))
	}
	members := map[string]any{"type": a.Kind, member: a.Value}
	if !a.ObservedAt.IsZero() {
		members["observedAt"] = a.ObservedAt.UTC().Format(timeLayout)
	}
	if a.UnitCode != "" {
		members["unitCode"] = a.UnitCode
	}
	if a.DatasetID != "" {
		members["datasetId"] = a.DatasetID
	}
	return members, addAttributes(members, a.Sub)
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
	var list []json.RawMessage
	if raw[0] != '[' || json.Unmarshal(raw, &list) != nil || len(list) == 0 {
		return bare, nil //nolint:nilerr // what is not a list of instances is a value
	}
	var instances []Attribute
	for _, item := range list {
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
	var members map[string]json.RawMessage
	if raw[0] != '{' || json.Unmarshal(raw, &members) != nil {
		return nil, ""
	}
	var kind Kind
	switch {
	case json.Unmarshal(members["type"], &kind) == nil && valueMember[kind] != "":
		return members, kind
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
			if json.Unmarshal(raw, &a.ObservedAt) != nil {
				err = fmt.Errorf("%s is not a time such as 2026-03-04T08:00:00.000Z", excerpt(raw))
			}
		case name == "unitCode":
			err = json.Unmarshal(raw, &a.UnitCode)
		case name == "datasetId":
			err = json.Unmarshal(raw, &a.DatasetID)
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
