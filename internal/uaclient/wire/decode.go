package wire

import (
	"reflect"
	"time"

	"github.com/gopcua/opcua/ua"
)

// Header is what starts every response.
type Header struct {
	At          time.Time
	Handle      uint32
	Status      ua.StatusCode
	Diagnostics *ua.DiagnosticInfo
	Strings     []string
	Additional  Structure
}

// Read fills a struct in the order of its fields. It takes gopcua's types, but
// leaves their response header, diagnostics and extension objects empty. In
// place of their values it takes [Value] and [Variant], and [Structure].
func Read[T any](r *Reader) (T, error) {
	var result T
	r.fill(reflect.ValueOf(&result).Elem())
	return result, r.Err()
}

// Decode is [Read] for bytes.
func Decode[T any](data []byte) (T, error) { return Read[T](NewReader(data)) }

func (r *Reader) fill(v reflect.Value) {
	switch into := v.Addr().Interface().(type) {
	case **ua.ResponseHeader: // the channel has read it
	case **ua.DiagnosticInfo:
		r.skipDiagnostics()
	case **ua.ExtensionObject:
		r.structure()
	case *Structure:
		*into = r.structure()
	case *Value:
		r.Value(into)
	case *Variant:
		r.variant(into)
	case *time.Time:
		*into = r.timestamp()
	case *[]byte:
		*into = r.Bytes()
	case *ua.NodeID:
		r.flat(into)
	case *ua.ExpandedNodeID:
		r.flat(into)
	case *ua.LocalizedText:
		r.flat(into)
	default:
		r.fillByKind(v)
	}
}

func (r *Reader) fillByKind(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(r.uint8() != 0)
	case reflect.Uint8:
		v.SetUint(uint64(r.uint8()))
	case reflect.Uint16:
		v.SetUint(uint64(r.uint16()))
	case reflect.Uint32:
		v.SetUint(uint64(r.Uint32()))
	case reflect.Int32:
		v.SetInt(int64(int32(r.Uint32())))
	case reflect.Float64:
		v.SetFloat(r.float64())
	case reflect.String:
		v.SetString(string(r.Bytes()))
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		r.fill(v.Elem())
	case reflect.Struct:
		for i := range v.NumField() {
			r.fill(v.Field(i))
		}
	case reflect.Slice:
		n := r.Length()
		if n > maxElements {
			r.fail()
		}
		for i := 0; i < n && !r.failed; i++ {
			v.Grow(1)
			v.SetLen(i + 1)
			r.fill(v.Index(i))
		}
	default:
		panic("wire: cannot read a " + v.Type().String())
	}
}

// maxElements bounds a list in a response, since an element may take a hundred times its bytes in memory.
const maxElements = 1 << 18
