package uaclient

import (
	"hash/crc32"
	"math"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/uaclient/wire"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// overflowBits mark the value next to those that a server's queue discarded.
const overflowBits = 0x0480

// Change is a new value or status of an item.
type Change struct {
	Item int
	ngsild.Sample
	// Served is the server's own timestamp, or zero.
	Served time.Time
	// Initial marks an item's first value, one read after a loss, or a refusal's status. Its time may be days old.
	Initial bool
}

func quality(status ua.StatusCode) ngsild.Quality { return ngsild.Quality(status) }

func toSample(v *wire.Value, published time.Time) ngsild.Sample {
	at := firstKnown(v.Source, v.Served, published)
	sample := ngsild.Sample{Time: at.Add(-time.Duration(at.Nanosecond() % 1000)), Value: v.Number, Quality: quality(v.Status), JSON: v.Text}
	if v.Opaque && !isBad(v.Status) {
		sample.Quality = quality(ua.StatusBadDataTypeIDUnknown)
	}
	if v.Opaque || v.Type == ua.TypeIDNull && !sample.Quality.Good() {
		sample.Value, sample.JSON = 0, ""
	}
	return sample
}

func firstKnown(times ...time.Time) time.Time {
	for _, t := range times {
		if !t.IsZero() {
			return t
		}
	}
	return time.Time{}
}

// hash tells a sample from any other, in each of its halves.
func hash(s *ngsild.Sample) uint64 {
	rest := uint64(s.Quality&^overflowBits) << 32
	if s.JSON != "" {
		rest |= uint64(crc32.ChecksumIEEE([]byte(s.JSON)))
	}
	var h uint64
	for _, part := range [...]uint64{uint64(s.Time.UnixMicro()), math.Float64bits(s.Value), rest} {
		h = (h ^ part) * 0x9E3779B97F4A7C15
		h ^= h >> 32
	}
	return h
}

func vanished(status ua.StatusCode) bool {
	code := status &^ 0xFFFF
	return code == ua.StatusBadNodeIDUnknown || code == ua.StatusBadNodeIDInvalid || code == ua.StatusBadObjectDeleted
}

// add puts an item's value in the report, unless it only repeats the last, as some servers do after a login.
func (s *Subscription) add(r *Report, i int, v *wire.Value) {
	it := &s.items[i]
	initial := it.state == fresh || it.state == missing
	switch it.state, it.active = live, true; {
	case vanished(v.Status):
		if it.state = missing; !s.tell(i, v.Status, "the node has vanished, and is tried again: "+v.Status.Error()) {
			return
		}
	case v.Opaque:
		s.tell(i, ua.StatusBadDataTypeIDUnknown, "its value is a structure, which cannot be decoded; subscribe to its members")
	default:
		it.told = 0
	}
	if v.Status&overflowBits == overflowBits {
		r.lose("the server's queue overflowed")
	}
	sample := toSample(v, r.At)
	h, last := hash(&sample), it.last
	if it.last = h; h != last && h&math.MaxUint32 != last {
		r.Changes = append(r.Changes, Change{i, sample, v.Served, initial})
	}
}

// addChanges reads a DataChangeNotification. It is the path of every value.
func (s *Subscription) addChanges(r *Report, body []byte) error {
	reader := wire.NewReader(body)
	var value wire.Value
	for range reader.Length() {
		handle := reader.Uint32()
		if reader.Value(&value); reader.Err() != nil {
			break
		}
		if int64(handle) < int64(len(s.items)) {
			s.add(r, int(handle), &value)
		}
	}
	return reader.Err()
}
