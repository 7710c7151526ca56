package wire

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gopcua/opcua/ua"
)

// Encoded is a variant, ready to be part of a request.
type Encoded []byte

// Encode lets gopcua's encoder take it.
func (e Encoded) Encode() ([]byte, error) { return e, nil }

// TypeName returns the standard's name for a built-in type.
func TypeName(t ua.TypeID) string {
	return strings.Replace(strings.TrimPrefix(t.String(), "TypeID"), "Uint", "UInt", 1)
}

// FromJSON converts a value, or arrays of them, to a built-in type. It refuses
// one that the type cannot hold exactly. dimensions is 0 for a scalar.
func FromJSON(value json.RawMessage, t ua.TypeID) (variant Encoded, dimensions int, err error) {
	if !json.Valid(value) {
		return nil, 0, errors.New("the value is not JSON")
	}
	level, sizes := []json.RawMessage{bytes.TrimSpace(value)}, []int(nil)
	for len(level) > 0 && level[0][0] == '[' {
		var next []json.RawMessage
		for i, row := range level {
			var elements []json.RawMessage
			if row[0] != '[' || json.Unmarshal(row, &elements) != nil || len(next) != i*len(elements) || len(sizes) == maxDepth {
				return nil, 0, errors.New("the rows of a matrix must be arrays of one length")
			}
			next = append(next, elements...)
		}
		level, sizes = next, append(sizes, len(next)/len(level))
	}
	b := ua.NewBuffer(nil)
	b.WriteUint8(uint8(t) | [...]uint8{0, ua.VariantArrayValues, ua.VariantArrayValues | ua.VariantArrayDimensions}[min(len(sizes), 2)])
	if len(sizes) > 0 {
		b.WriteInt32(int32(len(level)))
	}
	for _, element := range level {
		if !writeScalar(b, string(element), t) {
			return nil, 0, fmt.Errorf("%.60s does not fit the type %s", element, TypeName(t))
		}
	}
	if len(sizes) > 1 {
		for _, n := range slices.Insert(sizes, 0, len(sizes)) {
			b.WriteInt32(int32(n))
		}
	}
	return b.Bytes(), len(sizes), b.Error()
}

var integers = map[ua.TypeID]struct {
	bytes  int
	signed bool
}{
	ua.TypeIDSByte: {1, true}, ua.TypeIDInt16: {2, true}, ua.TypeIDInt32: {4, true}, ua.TypeIDInt64: {8, true},
	ua.TypeIDByte: {1, false}, ua.TypeIDUint16: {2, false}, ua.TypeIDUint32: {4, false}, ua.TypeIDUint64: {8, false}, ua.TypeIDStatusCode: {4, false},
}

func writeScalar(b *ua.Buffer, value string, t ua.TypeID) (fits bool) {
	var text string
	switch {
	case t == ua.TypeIDBoolean: // Pipit reads booleans as 0 and 1, so it takes those back
		b.WriteBool(value == "true" || value == "1")
		return slices.Contains([]string{"true", "false", "1", "0"}, value)
	case value[0] == '"':
		return json.Unmarshal([]byte(value), &text) == nil && writeText(b, text, t)
	}
	number, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return false
	}
	exact, ok := new(big.Rat).SetString(value)
	switch {
	case !ok:
		return false
	case t == ua.TypeIDFloat:
		b.WriteFloat32(float32(number))
		return (shown(float32(number)) == number || float64(float32(number)) == number) && keeps(number, exact)
	case t == ua.TypeIDDouble:
		b.WriteFloat64(number)
		return keeps(number, exact)
	}
	return exact.IsInt() && writeInteger(b, exact.Num().String(), t)
}

// keeps reports whether a float stands for a decimal. It need only be the nearest to a fraction.
func keeps(number float64, exact *big.Rat) bool {
	if !exact.IsInt() {
		return number != 0
	}
	shortest, _ := new(big.Rat).SetString(strconv.FormatFloat(number, 'e', -1, 64))
	return shortest.Cmp(exact) == 0 || new(big.Rat).SetFloat64(number).Cmp(exact) == 0
}

func writeInteger(b *ua.Buffer, digits string, t ua.TypeID) (fits bool) {
	kind, isInteger := integers[t]
	n, err := strconv.ParseUint(digits, 10, 8*kind.bytes)
	if kind.signed {
		var signed int64
		signed, err = strconv.ParseInt(digits, 10, 8*kind.bytes)
		n = uint64(signed)
	}
	for i := range kind.bytes {
		b.WriteUint8(uint8(n >> (8 * i)))
	}
	return isInteger && err == nil
}

func writeText(b *ua.Buffer, text string, t ua.TypeID) (fits bool) {
	switch t {
	case ua.TypeIDString, ua.TypeIDXMLElement:
		b.WriteByteString([]byte(text))
	case ua.TypeIDLocalizedText:
		b.WriteStruct(ua.NewLocalizedText(text))
	case ua.TypeIDByteString:
		data, err := base64.StdEncoding.DecodeString(text)
		b.WriteByteString(data)
		return err == nil
	case ua.TypeIDDateTime:
		at, err := time.Parse(time.RFC3339Nano, text)
		ticks := Ticks(at)
		b.WriteInt64(ticks)
		return err == nil && fromTicks(ticks).Equal(at)
	case ua.TypeIDGUID:
		guid := ua.NewGUID(text)
		if guid == nil {
			return false
		}
		b.WriteStruct(guid)
	case ua.TypeIDNodeID:
		node, err := ParseNode(text)
		b.WriteStruct(&node.id)
		return err == nil && node.uri == ""
	case ua.TypeIDQualifiedName:
		index, name, found := strings.Cut(text, ":")
		namespace, err := strconv.ParseUint(index, 10, 16)
		b.WriteStruct(&ua.QualifiedName{NamespaceIndex: uint16(namespace), Name: name})
		return found && err == nil
	default:
		return false
	}
	return true
}
