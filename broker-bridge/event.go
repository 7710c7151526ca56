package bridge

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// formatVersion is that of all that the bridge stores: events, positions, dead letters and the manifest.
const formatVersion = 1

func checkVersion(what string, version int) error {
	if version != formatVersion {
		return fmt.Errorf("%s has format version %d and this bridge reads %d; run the release that wrote it, or give another --data", what, version, formatVersion)
	}
	return nil
}

// event is one write of one entity.
type event struct {
	// stamp is zero if the entity has none. windowed says that it is a gateway's.
	stamp    ngsild.Stamp
	windowed bool
	// name identifies an event without a stamp.
	name string
	// arrived and born are by the bridge's clock, and observed by the writer's. All but arrived may be zero.
	arrived, born, observed time.Time
	body                    string
}

// identity ends the event's Idempotency-Key.
func (e event) identity() string {
	if e.name != "" {
		return e.name
	}
	return url.PathEscape(e.stamp.Epoch) + "/" + strconv.FormatUint(e.stamp.Seq, 10)
}

// eventHead begins an event's record. Its epoch, its name and its body follow.
type eventHead struct {
	Version                 uint8
	Windowed                bool
	Seq                     uint64
	Arrived, Born, Observed int64 // Unix microseconds
	EpochSize, NameSize     uint32
}

func (e event) encode() []byte {
	head := eventHead{
		formatVersion, e.windowed, e.stamp.Seq, e.arrived.UnixMicro(), e.born.UnixMicro(), e.observed.UnixMicro(),
		uint32(len(e.stamp.Epoch)), uint32(len(e.name)),
	}
	record := make([]byte, 0, binary.Size(&head)+len(e.stamp.Epoch)+len(e.name)+len(e.body))
	record, _ = binary.Append(record, binary.LittleEndian, &head) // its size is fixed
	return append(append(append(record, e.stamp.Epoch...), e.name...), e.body...)
}

func decodeEvent(record []byte) (event, error) {
	if len(record) > 0 && record[0] != formatVersion {
		return event{}, checkVersion("an event in the spool", int(record[0]))
	}
	var head eventHead
	n, err := binary.Decode(record, binary.LittleEndian, &head)
	if err != nil || uint64(head.EpochSize)+uint64(head.NameSize) > uint64(len(record)-n) {
		return event{}, errors.New("an event in the spool is cut short")
	}
	epoch, rest := record[n:][:head.EpochSize], record[n:][head.EpochSize:]
	return event{
		stamp: ngsild.Stamp{Epoch: string(epoch), Seq: head.Seq}, windowed: head.Windowed,
		arrived: time.UnixMicro(head.Arrived), born: time.UnixMicro(head.Born), observed: time.UnixMicro(head.Observed),
		name: string(rest[:head.NameSize]), body: string(rest[head.NameSize:]),
	}, nil
}

func readEvent(from *spool.Spool, stream string, n uint64) (event, error) {
	record, err := from.Read(stream, n)
	if err != nil {
		return event{}, err
	}
	return decodeEvent(record)
}
