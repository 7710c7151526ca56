package uaserver

import (
	"encoding/binary"
	"math"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

// change is a value on its way to the client that knows its variable by handle.
type change struct {
	handle uint32
	value  *ua.DataValue
}

// changes is a DataChangeNotification. gopcua's own is encoded by reflection, at several times the cost of all else here.
type changes []change

func (c changes) notification() *ua.ExtensionObject {
	return &ua.ExtensionObject{
		TypeID: ua.NewFourByteExpandedNodeID(0, id.DataChangeNotification_Encoding_DefaultBinary), EncodingMask: ua.ExtensionObjectBinary, Value: c,
	}
}

// Encode knows only the values that [Server.Scan] makes: a double or else a status, and both times.
func (c changes) Encode() ([]byte, error) {
	le := binary.LittleEndian
	b := le.AppendUint32(make([]byte, 0, 8+30*len(c)), uint32(len(c)))
	for _, change := range c {
		v := change.value
		if b = append(le.AppendUint32(b, change.handle), v.EncodingMask); v.Value != nil {
			b = le.AppendUint64(append(b, byte(ua.TypeIDDouble)), math.Float64bits(v.Value.Float()))
		} else {
			b = le.AppendUint32(b, uint32(v.Status))
		}
		ticks := uint64(wire.Ticks(v.SourceTimestamp))
		b = le.AppendUint64(le.AppendUint64(b, ticks), ticks)
	}
	return le.AppendUint32(b, 0), nil // no diagnostics
}
