// Package wire reads what an OPC UA server sends, and converts values to and from JSON.
//
// gopcua's decoder allocates whatever a length asks for, panics on some, recurses
// without limit, and loses a whole message to one odd value. This one fills
// gopcua's types within the bytes it is given, and reads a number without allocating.
package wire

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/gopcua/opcua/ua"
)

// maxDepth bounds the nesting of values and diagnostics, and a matrix's dimensions.
const maxDepth = 32

// ErrMalformed is the error for bytes that are not what they should be.
var ErrMalformed = errors.New("the server sent a malformed message")

// Reader reads OPC UA's binary encoding. After a failure it gives zeros, and Err says so.
type Reader struct {
	rest   []byte
	failed bool
	depth  int
}

// NewReader returns a reader whose results may share data's memory.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Err reports whether anything could not be read.
func (r *Reader) Err() error {
	if r.failed {
		return ErrMalformed
	}
	return nil
}

// Rest returns what has not been read.
func (r *Reader) Rest() []byte { return r.rest }

func (r *Reader) fail() { r.rest, r.failed = nil, true }

var zeros [8]byte

// fixed takes at most 8 bytes.
func (r *Reader) fixed(n int) []byte {
	if len(r.rest) < n {
		r.fail()
		return zeros[:n]
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

func (r *Reader) uint8() uint8   { return r.fixed(1)[0] }
func (r *Reader) uint16() uint16 { return binary.LittleEndian.Uint16(r.fixed(2)) }
func (r *Reader) uint64() uint64 { return binary.LittleEndian.Uint64(r.fixed(8)) }

// Uint32 reads one.
func (r *Reader) Uint32() uint32 { return binary.LittleEndian.Uint32(r.fixed(4)) }

// Length reads that of an array, whose elements take at least a byte each. A null one has none.
func (r *Reader) Length() int {
	n := int(int32(r.Uint32()))
	if n < -1 || n > len(r.rest) {
		r.fail()
		return 0
	}
	return max(n, 0)
}

// Bytes reads a string or a byte string.
func (r *Reader) Bytes() []byte {
	n := r.Length()
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

// OPC UA counts ticks of 100 ns from 1601 to the end of 9999.
const ticksPerSecond, secondsBefore1970, lastTick = 10_000_000, 11_644_473_600, 2_650_467_743_990_000_000

// Ticks returns a time as OPC UA counts it.
func Ticks(at time.Time) int64 {
	return (at.Unix()+secondsBefore1970)*ticksPerSecond + int64(at.Nanosecond()/100)
}

func fromTicks(ticks int64) time.Time {
	ticks = min(max(ticks, 0), lastTick)
	return time.Unix(ticks/ticksPerSecond-secondsBefore1970, ticks%ticksPerSecond*100).UTC()
}

// timestamp is zero for a time that is not set, and for one before 1970, which brokers refuse.
func (r *Reader) timestamp() time.Time {
	ticks := int64(r.uint64())
	if ticks < secondsBefore1970*ticksPerSecond || ticks >= lastTick {
		return time.Time{}
	}
	return fromTicks(ticks)
}

// flat reads one of gopcua's types that hold no array and do not nest, so that its decoder is safe.
func (r *Reader) flat(into ua.BinaryDecoder) {
	n, err := into.Decode(r.rest)
	if err != nil {
		r.fail()
		return
	}
	r.rest = r.rest[n:]
}

// Kind reads the id that says what a message or structure is. It is 0 if that is not a standard one.
func (r *Reader) Kind() uint32 {
	var kind ua.ExpandedNodeID
	if r.flat(&kind); r.failed || kind.NodeID.Namespace() != 0 {
		return 0
	}
	return kind.NodeID.IntID()
}

// Structure is an extension object, not yet decoded.
type Structure struct {
	Kind uint32
	Body []byte
}

func (r *Reader) structure() Structure {
	s := Structure{Kind: r.Kind()}
	if r.uint8() != ua.ExtensionObjectEmpty {
		s.Body = r.Bytes()
	}
	return s
}

func (r *Reader) skipDiagnostics() {
	for more := true; more; {
		mask := r.uint8()
		for _, index := range []uint8{ua.DiagnosticInfoSymbolicID, ua.DiagnosticInfoNamespaceURI, ua.DiagnosticInfoLocale, ua.DiagnosticInfoLocalizedText} {
			if mask&index != 0 {
				r.Uint32()
			}
		}
		if mask&ua.DiagnosticInfoAdditionalInfo != 0 {
			r.Bytes()
		}
		if mask&ua.DiagnosticInfoInnerStatusCode != 0 {
			r.Uint32()
		}
		more = mask&ua.DiagnosticInfoInnerDiagnosticInfo != 0
	}
}
