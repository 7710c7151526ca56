package ngsild

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"testing"
)

func FuzzDividingAgreesWithEncodingJSON(f *testing.F) {
	for _, seed := range []string{
		`{}`, `[ ]`, `[1]`, `[[],{},"",-1e5,null,true]`, "{ \"a\" :\t1 ,\r\n\"b\": [ 1 , {\"c\":\"]}\"} ] }",
		`{"a\"b":"\\","\u0061":"\\\"",",":":","a":2}`, "{\"\xff\":\"é\",\"\":{}}",
	} {
		f.Add([]byte(seed))
	}
	same := func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }
	f.Fuzz(func(t *testing.T, data []byte) {
		var members map[string]json.RawMessage
		var elements []json.RawMessage
		data = bytes.Trim(data, space)
		if json.Unmarshal(data, &members) == nil && members != nil && !maps.EqualFunc(readMembers(data), members, same) {
			t.Errorf("got %q, want %q", readMembers(data), members)
		}
		if json.Unmarshal(data, &elements) == nil && elements != nil && !slices.EqualFunc(slices.Collect(parts(data)), elements, same) {
			t.Errorf("got %q, want %q", slices.Collect(parts(data)), elements)
		}
		text := string([]rune(string(data)))
		if back, err := readText(appendText(nil, text)); err != nil || back != text {
			t.Errorf("%q came back as %q, %v", text, back, err)
		}
	})
}

func TestAnEntityKeepsNothingOfItsInput(t *testing.T) {
	var e Entity
	data := []byte(`{"id":"urn:a","type":"T","heat":{"value":[1,2]}}`)
	err := e.UnmarshalJSON(data)
	if clear(data); err != nil || string(e.Attributes["heat"].Value) != "[1,2]" {
		t.Errorf("got %q, %v", e.Attributes["heat"].Value, err)
	}
}

func TestAnEntityThatWouldNotReadBackIsRefused(t *testing.T) {
	one := Attribute{Kind: Property, Value: json.RawMessage("1")}
	for cause, a := range map[string]Attribute{
		"is not JSON": {Kind: Property, Value: json.RawMessage(`1,"x":2`)},
		"is reserved": {Kind: Property, Value: one.Value, Sub: map[string]Attribute{"unitCode": one}},
	} {
		_, err := Entity{ID: "urn:a", Type: "T", Attributes: map[string]Attribute{"heat": a}}.MarshalJSON()
		if err == nil || !bytes.Contains([]byte(err.Error()), []byte(cause)) {
			t.Errorf("got %v, want that it %s", err, cause)
		}
	}
}
