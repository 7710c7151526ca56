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
