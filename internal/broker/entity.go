package broker

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// An entity holds its attributes in normalized form. A write stores a new
// entity rather than change this one.
type entity struct {
	id, typ string
	attrs   members
}

// updated returns e with each of attrs swapped in whole: a unitCode or
// sub-attribute that the write left out is gone.
func (e entity) updated(attrs members) entity {
	e.attrs = e.attrs.with(attrs...)
	return e
}

// keyword returns an entity's id or type, which JSON-LD also spells with an @.
func keyword(doc value, name string) value {
	if v := doc.get(name); v.kind != absent {
		return v
	}
	return doc.get("@" + name)
}

// attributesOf returns the members of an entity or fragment that are attributes.
func attributesOf(doc value) members {
	return doc.members.without("id", "@id", "type", "@type", "@context", "createdAt", "modifiedAt")
}

func parseEntity(doc value) (entity, error) {
	id, typ := keyword(doc, "id"), keyword(doc, "type")
	if typ.kind == array {
		return entity{}, unsupported("entities of several types")
	}
	if err := cmp.Or(checkURI(id, "entity id"), checkName(typ, "entity type")); err != nil {
		return entity{}, err
	}
	e := entity{id: id.text, typ: typ.text, attrs: attributesOf(doc)}
	for i, m := range e.attrs {
		var err error
		if e.attrs[i], err = parseAttribute(m); err != nil {
			return entity{}, err
		}
	}
	return e, nil
}

// parseAttribute checks an attribute, normalized or concise, and normalizes it.
func parseAttribute(m member) (member, error) {
	if err := checkName(textOf(m.name), "attribute name"); err != nil {
		return member{}, err
	}
	if m.name == "scope" {
		return member{}, unsupported("scopes")
	}
	attr, err := normalize(m.value)
	if err != nil {
		return member{}, fmt.Errorf("attribute %q: %w", m.name, err)
	}
	return member{m.name, attr}, nil
}

func normalize(attr value) (value, error) {
	if attr.has("datasetId") || slices.ContainsFunc(attr.items, isInstance) {
		return value{}, unsupported("attributes with several instances (datasetId)")
	}
	if attr.kind != object || isGeometry(attr) {
		attr = objectOf(member{"value", attr})
	}
	typ, err := attributeType(attr)
	if err != nil {
		return value{}, err
	}
	content, err := parseContent(attr, typ)
	if err != nil {
		return value{}, err
	}
	normal := append(make(members, 0, len(attr.members)+1), member{"type", textOf(typ)}, content)
	for _, m := range attr.members {
		switch m.name {
		case "type", content.name, "createdAt", "modifiedAt":
			continue
		case "value", "object":
			return value{}, fmt.Errorf("a %s cannot have the member %q", typ, m.name)
		case "unitCode":
			err = m.want(text, m.name)
		case "observedAt":
			t, timeErr := parseTime(m.value, m.name)
			m.value, err = timeOf(t), timeErr
		default:
			m, err = parseAttribute(m)
		}
		if err != nil {
			return value{}, err
		}
		normal = append(normal, m)
	}
	return objectOf(normal...), nil
}

// attributeType returns the declared type, or the one that a concise form implies.
func attributeType(attr value) (string, error) {
	switch typ := attr.get("type"); {
	case attr.members.hasAny([]string{"languageMap", "vocab", "json", "valueList", "objectList"}):
		return "", unsupported("attribute types other than Property, Relationship and GeoProperty")
	case typ.text == "Property", typ.text == "Relationship", typ.text == "GeoProperty":
		return typ.text, nil
	case typ.kind != absent:
		return "", fmt.Errorf("%s is not an attribute type", typ.appendTo(nil))
	case attr.has("object"):
		return "Relationship", nil
	case isGeometry(attr.get("value")):
		return "GeoProperty", nil
	default:
		return "Property", nil
	}
}

// parseContent returns an attribute's value or object. An array of one element
// becomes that element, but only here: arrays further in keep their shape.
func parseContent(attr value, typ string) (member, error) {
	name := "value"
	if typ == "Relationship" {
		name = "object"
	}
	v := attr.get(name)
	if len(v.items) == 1 {
		v = v.items[0]
	}
	var err error
	switch {
	case v.kind == absent, v.kind == null:
		err = fmt.Errorf("the %s is %s", name, v.kind)
	case typ == "GeoProperty" && !isGeometry(v):
		err = errors.New("the value is not a GeoJSON geometry")
	case typ == "Relationship" && len(v.items) == 0:
		err = checkURI(v, name)
	case typ == "Relationship":
		for _, target := range v.items {
			err = cmp.Or(err, checkURI(target, name))
		}
	}
	return member{name, v}, err
}

func isInstance(v value) bool { return v.has("datasetId") || v.has("value") || v.has("object") }

func isGeometry(v value) bool { return v.has("type") && v.get("coordinates").kind == array }

// contentOf returns the value or object of a normalized attribute.
func contentOf(attr value) value { return attr.members[1].value }

// A format is a representation of entities, under the name that the
// Ngsild-Attribute-Format header gives it.
type format string

const (
	normalized format = "Normalized"
	concise    format = "Concise"
	simplified format = "Simplified"
)

// formats holds the names by which requests ask for each format.
var formats = map[string]format{
	"normalized": normalized, "concise": concise, "keyValues": simplified, "simplified": simplified,
}

// A view is how a reader or subscriber wants to see entities.
type view struct {
	format format
	attrs  []string // all of them, if empty
}

func (v view) render(e entity) value {
	doc := append(make(members, 0, len(e.attrs)+2), member{"id", textOf(e.id)}, member{"type", textOf(e.typ)})
	for _, a := range e.attrs {
		if len(v.attrs) == 0 || slices.Contains(v.attrs, a.name) {
			doc = append(doc, member{a.name, v.format.render(a.value)})
		}
	}
	return objectOf(doc...)
}

func (f format) render(attr value) value {
	if f == normalized {
		return attr
	}
	if f == simplified || len(attr.members) == 2 && attr.has("value") {
		return contentOf(attr)
	}
	short := attr.members.without("type")
	for i := 1; i < len(short); i++ {
		if short[i].kind == object { // After the content, only sub-attributes are objects.
			short[i].value = f.render(short[i].value)
		}
	}
	return objectOf(short...)
}
