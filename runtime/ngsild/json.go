package ngsild

import (
	"bytes"
	"encoding/json"
	"iter"
	"strings"
	"unicode/utf8"
)

// encoding/json checks and copies a value again at each level that is decoded apart. So an
// entity is checked once, and then divided here. All of these take valid JSON for granted.

const space = " \t\r\n"

// parts yields the elements of an array, or an object's names and values in turn.
func parts(container []byte) iter.Seq[json.RawMessage] {
	return func(yield func(json.RawMessage) bool) {
		for i := 1; i < len(container)-1; {
			if c := container[i]; c <= ' ' || c == ',' || c == ':' {
				i++
				continue
			}
			end := endOfValue(container, i)
			if !yield(container[i:end:end]) {
				return
			}
			i = end
		}
	}
}

// endOfValue is for one inside a container.
func endOfValue(data []byte, i int) int {
	for depth := 0; ; i++ {
		switch data[i] {
		case '"':
			for i++; data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return i
			}
			depth--
		case ',', ':', ' ', '\t', '\r', '\n':
			if depth == 0 {
				return i
			}
		}
	}
}

// readMembers keeps the last of an object's members that share a name.
func readMembers(object []byte) map[string]json.RawMessage {
	members, name, named := map[string]json.RawMessage{}, "", false
	for part := range parts(object) {
		if named = !named; named {
			name, _ = readText(part)
		} else {
			members[name] = part
		}
	}
	return members
}

// readText fails for a value that is neither a string nor null.
func readText(raw []byte) (string, error) {
	if len(raw) > 0 && raw[0] == '"' && bytes.IndexByte(raw, '\\') < 0 && utf8.Valid(raw) {
		return string(raw[1 : len(raw)-1]), nil
	}
	var text string
	err := json.Unmarshal(raw, &text)
	return text, err
}

func appendText(b []byte, text string) []byte {
	if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		quoted, _ := json.Marshal(text) // a string always encodes
		return append(b, quoted...)
	}
	return append(append(append(b, '"'), text...), '"')
}
