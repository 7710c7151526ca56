package ngsild

import (
	"encoding/json"
	"fmt"
	"slices"
)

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
