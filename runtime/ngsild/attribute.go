package ngsild

import (
	"bytes"
	"encoding/json"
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
