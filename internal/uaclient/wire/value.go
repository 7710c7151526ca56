package wire

import (
	"math"
	"strconv"
	"time"

	"github.com/gopcua/opcua/ua"
)

// Variant is a value of any type.
type Variant struct {
	Type  ua.TypeID
	Array bool
	// Opaque is set if it is or holds a structure, whose fields only its server knows.
	Opaque bool
	// Number is a scalar's, 0 or 1 for a boolean, and NaN for anything else.
	Number float64
	// Text is the value's JSON, if Number cannot hold it.
	Text    string
	content []byte
}

// Value is a variant with its status and times, which are zero if not known.
type Value struct {
	Variant
	Status         ua.StatusCode
	Source, Served time.Time
}

// JSON returns the value, whatever its type. What JSON cannot hold is null.
func (v Variant) JSON() []byte {
	switch {
	case v.Text != "":
		return []byte(v.Text)
	case v.Type == ua.TypeIDBoolean:
		return strconv.AppendBool(nil, v.Number != 0)
	}
	return appendNumber(nil, v.Number, 64)
}

// As returns the variant's content as a T, which must suit the given type: a slice, for an array.
func As[T any](v Variant, of ua.TypeID, array bool) (content T, ok bool) {
	if v.Type != of || v.Array != array {
		return content, false
	}
	content, err := Decode[T](v.content)
	return content, err == nil
}

// Value reads a data value into v.
func (r *Reader) Value(v *Value) {
	mask := r.uint8()
	*v = Value{}
	if mask&ua.DataValueValue != 0 {
		r.variant(&v.Variant)
	} else {
		v.Number, v.Text = math.NaN(), "null"
	}
	if mask&ua.DataValueStatusCode != 0 {
		v.Status = ua.StatusCode(r.Uint32())
	}
	if mask&ua.DataValueSourceTimestamp != 0 {
		v.Source = r.timestamp()
	}
	if mask&ua.DataValueSourcePicoseconds != 0 {
		r.uint16()
	}
	if mask&ua.DataValueServerTimestamp != 0 {
		v.Served = r.timestamp()
	}
	if mask&ua.DataValueServerPicoseconds != 0 {
		r.uint16()
	}
}

func (r *Reader) float64() float64 { return math.Float64frombits(r.uint64()) }

// maxExact is the last of the integers that a float64 holds without a hole.
const maxExact = 1 << 53

func (r *Reader) variant(v *Variant) {
	mask := r.uint8()
	v.Type, v.Array, v.content = ua.TypeID(mask&0x3f), mask&ua.VariantArrayValues != 0, r.rest
	switch {
	case v.Array || v.Type == ua.TypeIDNull || v.Type > ua.TypeIDDouble && v.Type != ua.TypeIDStatusCode:
		text := jsonWriter{Reader: r}
		text.content(mask)
		v.Number, v.Text, v.Opaque = math.NaN(), string(text.json), text.opaque
	case v.Type == ua.TypeIDDouble:
		v.Number = r.float64()
	case v.Type == ua.TypeIDFloat:
		v.Number = shown(math.Float32frombits(r.Uint32()))
	case v.Type == ua.TypeIDBoolean:
		v.Number = float64(min(r.uint8(), 1))
	case v.Type == ua.TypeIDUint64:
		n := r.uint64()
		if v.Number = float64(n); n > maxExact {
			v.Text = strconv.FormatUint(n, 10)
		}
	default:
		n := r.integer(v.Type)
		if v.Number = float64(n); n > maxExact || n < -maxExact {
			v.Text = strconv.FormatInt(n, 10)
		}
	}
}

// integer reads any that an int64 holds.
func (r *Reader) integer(t ua.TypeID) int64 {
	switch t {
	case ua.TypeIDSByte:
		return int64(int8(r.uint8()))
	case ua.TypeIDByte:
		return int64(r.uint8())
	case ua.TypeIDInt16:
		return int64(int16(r.uint16()))
	case ua.TypeIDUint16:
		return int64(r.uint16())
	case ua.TypeIDInt32:
		return int64(int32(r.Uint32()))
	case ua.TypeIDInt64:
		return int64(r.uint64())
	}
	return int64(r.Uint32())
}

// shown returns the number that a PLC shows: 923.15, not 923.1500244140625.
func shown(f float32) float64 {
	var digits [24]byte
	number, _ := strconv.ParseFloat(string(strconv.AppendFloat(digits[:0], float64(f), 'e', -1, 32)), 64) // it reads what it wrote
	return number
}
