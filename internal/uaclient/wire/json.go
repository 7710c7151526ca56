package wire

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/gopcua/opcua/ua"
)

// jsonWriter turns a variant's bytes into JSON.
type jsonWriter struct {
	*Reader
	json   []byte
	opaque bool
}

func appendNumber(to []byte, number float64, bits int) []byte {
	size := math.Abs(number)
	switch {
	case math.IsNaN(size) || math.IsInf(size, 0):
		return append(to, "null"...)
	case size != 0 && (size < 1e-6 || size >= 1e21):
		return strconv.AppendFloat(to, number, 'e', -1, bits)
	}
	return strconv.AppendFloat(to, number, 'f', -1, bits)
}

func (w *jsonWriter) quote(text string) {
	quoted, _ := json.Marshal(text) // text always encodes
	w.json = append(w.json, quoted...)
}

// content writes what follows a variant's mask.
func (w *jsonWriter) content(mask uint8) {
	if w.depth++; w.depth > maxDepth {
		w.fail()
	}
	switch t := ua.TypeID(mask & 0x3f); {
	case w.failed:
	case mask&ua.VariantArrayValues == 0 || t == ua.TypeIDNull:
		w.scalar(t)
	default:
		w.array(t, mask&ua.VariantArrayDimensions != 0)
	}
	w.depth--
}

func (w *jsonWriter) array(t ua.TypeID, isMatrix bool) {
	began, n := len(w.json), w.Length()
	var commas []int32 // the one before each element but the first
	w.json = append(w.json, '[')
	for i := 0; i < n && !w.failed; i++ {
		if i > 0 {
			if isMatrix {
				commas = append(commas, int32(len(w.json)))
			}
			w.json = append(w.json, ',')
		}
		w.scalar(t)
	}
	w.json = append(w.json, ']')
	if isMatrix {
		w.nest(began, commas, w.strides(n))
	}
}

// strides reads a matrix's dimensions, and returns how many elements each inner
// level spans. If they do not add up it returns none, and the array stays flat.
func (w *jsonWriter) strides(elements int) (strides []int) {
	dimensions, fits := w.Length(), elements > 0
	for range dimensions {
		size := int(int32(w.Uint32()))
		if fits = fits && dimensions <= maxDepth && size > 0 && elements%size == 0; fits {
			elements /= size
			strides = append(strides, elements)
		}
	}
	if !fits || elements != 1 || dimensions == 0 {
		return nil
	}
	return strides[:dimensions-1]
}

// nest rewrites the flat array at the end of the JSON as arrays within arrays.
func (w *jsonWriter) nest(began int, commas []int32, strides []int) {
	if w.failed || len(strides) == 0 {
		return
	}
	var nested []byte
	brackets := func(bracket byte, element int) {
		for _, stride := range strides {
			if element%stride == 0 {
				nested = append(nested, bracket)
			}
		}
	}
	brackets('[', 0)
	from := began
	for i, comma := range commas {
		nested = append(nested, w.json[from:comma]...)
		brackets(']', i+1)
		nested = append(nested, ',')
		brackets('[', i+1)
		from = int(comma) + 1
	}
	nested = append(nested, w.json[from:]...)
	brackets(']', 0)
	w.json = append(w.json[:began], nested...)
}

func (w *jsonWriter) scalar(t ua.TypeID) {
	switch t {
	case ua.TypeIDNull:
		w.json = append(w.json, "null"...)
	case ua.TypeIDBoolean:
		w.json = strconv.AppendBool(w.json, w.uint8() != 0)
	case ua.TypeIDSByte, ua.TypeIDByte, ua.TypeIDInt16, ua.TypeIDUint16, ua.TypeIDInt32, ua.TypeIDUint32, ua.TypeIDInt64, ua.TypeIDStatusCode:
		w.json = strconv.AppendInt(w.json, w.integer(t), 10)
	case ua.TypeIDUint64:
		w.json = strconv.AppendUint(w.json, w.uint64(), 10)
	case ua.TypeIDFloat:
		w.json = appendNumber(w.json, float64(math.Float32frombits(w.Uint32())), 32)
	case ua.TypeIDDouble:
		w.json = appendNumber(w.json, w.float64(), 64)
	case ua.TypeIDExtensionObject:
		w.structure()
		w.json, w.opaque = append(w.json, "null"...), true
	case ua.TypeIDDiagnosticInfo:
		w.skipDiagnostics()
		w.json, w.opaque = append(w.json, "null"...), true
	case ua.TypeIDDataValue:
		var inner Value
		w.Value(&inner)
		w.json, w.opaque = append(w.json, inner.JSON()...), w.opaque || inner.Opaque
	case ua.TypeIDVariant:
		w.content(w.uint8())
	default:
		w.quote(w.text(t))
	}
}

// text reads a scalar that JSON holds as a string.
func (r *Reader) text(t ua.TypeID) string {
	var (
		guid      ua.GUID
		node      ua.ExpandedNodeID
		localized ua.LocalizedText
	)
	switch t {
	case ua.TypeIDString, ua.TypeIDXMLElement:
		return string(r.Bytes())
	case ua.TypeIDDateTime:
		return fromTicks(int64(r.uint64())).Format(time.RFC3339Nano)
	case ua.TypeIDQualifiedName:
		return fmt.Sprintf("%d:%s", r.uint16(), r.Bytes())
	case ua.TypeIDLocalizedText:
		r.flat(&localized)
		return localized.Text
	case ua.TypeIDGUID:
		if r.flat(&guid); !r.failed {
			return guid.String()
		}
	case ua.TypeIDNodeID, ua.TypeIDExpandedNodeID:
		if r.flat(&node); !r.failed {
			return FormatNode(node.NodeID, node.NamespaceURI)
		}
	default:
		if t <= 31 { // the standard reserves those after its own, and has them read as byte strings
			return base64.StdEncoding.EncodeToString(r.Bytes())
		}
		r.fail()
	}
	return ""
}
