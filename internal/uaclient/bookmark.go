package uaclient

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"hash/fnv"
	"time"

	"github.com/gopcua/opcua/ua"
)

const bookmarkVersion = 1

// position is all that a new process needs to go on with a subscription.
type position struct {
	id     uint32
	digest uint64 // of the request
	// next is the number of the first message that has not been reported.
	next uint32
	// heard is when, by its clock, the server last answered a publish request.
	heard time.Time
	// holds is the time that the shortest of the items' queues spans.
	keepAlive, holds time.Duration
	items            []item
}

type bookmark struct {
	endpoint uint64
	session  *ua.NodeID
	nonce    []byte
	started  time.Time
	position
}

// digestEndpoint covers the mode, as some servers would let a session whose token has travelled in clear go on under encryption.
func digestEndpoint(s Server) uint64 {
	h := fnv.New64a()
	fmt.Fprintf(h, "%q %d", s.Endpoint, s.Security.mode())
	return h.Sum64()
}

func digestItems(r Request) uint64 {
	h := fnv.New64a()
	fmt.Fprintf(h, "%d %d", r.Publishing, r.KeepAlive)
	for _, item := range r.Items {
		fmt.Fprintf(h, " %q %d", item.Node, item.Sampling)
	}
	return h.Sum64()
}

// Bookmark returns the position after the last report, in about 100 bytes and 5 for each
// item. It holds the session's token, so it belongs in a file that others cannot read.
func (s *Subscription) Bookmark() []byte {
	b := ua.NewBuffer(append(make([]byte, 0, 160+5*len(s.items)), bookmarkVersion))
	b.WriteUint64(digestEndpoint(s.session.server))
	b.WriteStruct(s.session.token)
	b.WriteByteString(s.session.nonce)
	b.WriteInt64(s.session.started.UnixMicro())
	b.WriteUint32(s.id)
	b.WriteUint64(s.digest)
	b.WriteUint32(s.next)
	b.WriteInt64(s.heard.UnixMicro())
	b.WriteInt64(int64(s.keepAlive))
	b.WriteInt64(int64(s.holds))
	data, previous := b.Bytes(), uint32(0)
	for _, it := range s.items { // servers mostly count their ids up, so that a step takes a byte
		data = binary.AppendVarint(data, int64(int32(it.id-previous))<<2|int64(it.state))
		data, previous = binary.LittleEndian.AppendUint32(data, uint32(it.last)), it.id
	}
	return binary.LittleEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

var errBookmark = errors.New("the bookmark of the last subscription is damaged")

// readBookmark returns nil for none.
func readBookmark(data []byte) (*bookmark, error) {
	end := len(data) - 4
	switch {
	case len(data) == 0:
		return nil, nil
	case data[0] != bookmarkVersion:
		return nil, fmt.Errorf("the bookmark of the last subscription has version %d, and this Pipit reads %d", data[0], bookmarkVersion)
	case end < 1 || crc32.ChecksumIEEE(data[:end]) != binary.LittleEndian.Uint32(data[end:]):
		return nil, errBookmark
	}
	b, m := ua.NewBuffer(data[1:end]), &bookmark{session: &ua.NodeID{}}
	m.endpoint = b.ReadUint64()
	b.ReadStruct(m.session)
	m.nonce, m.started = b.ReadBytes(), time.UnixMicro(b.ReadInt64())
	m.id, m.digest, m.next, m.heard = b.ReadUint32(), b.ReadUint64(), b.ReadUint32(), time.UnixMicro(b.ReadInt64())
	m.keepAlive, m.holds = time.Duration(b.ReadInt64()), time.Duration(b.ReadInt64())
	if b.Error() != nil {
		return nil, errBookmark
	}
	for rest, id := b.Bytes(), uint32(0); len(rest) > 0; {
		step, n := binary.Varint(rest)
		if n <= 0 || len(rest) < n+4 {
			return nil, errBookmark
		}
		id += uint32(step >> 2)
		m.items, rest = append(m.items, item{id: id, state: itemState(step & 3), last: uint64(binary.LittleEndian.Uint32(rest[n:]))}), rest[n+4:]
	}
	return m, nil
}
