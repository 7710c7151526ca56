package ngsild

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// entityMembers are the members of an entity that are not attributes.
var entityMembers = map[string]bool{
	"id": true, "type": true, "@context": true, "scope": true,
	"createdAt": true, "modifiedAt": true, "deletedAt": true,
}

// CheckID reports why a broker would refuse id as the id of an entity or a
// subscription, or returns nil.
func CheckID(id string) error {
	if !strings.Contains(id, ":") {
		return fmt.Errorf("id %q is not a URI; write it like urn:ngsi-ld:Machine:caster-1", id)
	}
	return checkRunes("id", id, `;"<>\^{}|`+"`")
}

// CheckName reports why name cannot be the name of an attribute, or returns nil.
func CheckName(name string) error {
	if name == "" {
		return errors.New("an attribute's name is empty")
	}
	if entityMembers[name] {
		return fmt.Errorf("%q is reserved in NGSI-LD and cannot name an attribute", name)
	}
	return checkRunes("attribute name", name, notInNames)
}

const notInNames = `=[]&?"'`

func checkRunes(what, text, forbidden string) error {
	for _, r := range text {
		if r == ' ' || unicode.IsControl(r) || strings.ContainsRune(forbidden, r) {
			return fmt.Errorf("%s %q holds %q, which brokers refuse", what, text, r)
		}
	}
	return nil
}
