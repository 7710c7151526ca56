package spool

import (
	"encoding/binary"
	"hash/crc32"
)

// kind says what a frame tells of its stream.
type kind byte

const (
	// kindRecord has the record numbered last, in Snappy's block format.
	kindRecord kind = 'R'
	// kindMark has done, last and the state. Each stream has one in force.
	kindMark    kind = 'M'
	kindDone    kind = 'D'
	kindRemoval kind = 'X'
	// moreFlag is added to the kind of each frame of a commit but the last.
	moreFlag = 0x80

	// frameHead is the checksum, the length of the rest, and the kind.
	frameHead = 4 + 4 + 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// frame is one entry in the log.
type frame struct {
	kind       kind
	more       bool
	done, last uint64
	stream     string
	data       []byte
}

// frameSize is the most that a frame takes.
func frameSize(stream string, data []byte) int64 {
	return int64(frameHead + 3*binary.MaxVarintLen64 + len(stream) + len(data))
}

// appendTo encodes a frame that will lie at an offset in its file. That seeds the
// checksum, so that a copy of a frame elsewhere does not pass for one.
func (f frame) appendTo(b []byte, offset uint32) []byte {
	start := len(b)
	b = append(b, make([]byte, frameHead)...)
	b = binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(b, f.done), f.last), uint64(len(f.stream)))
	b = append(append(b, f.stream...), f.data...)
	whole := b[start:]
	if whole[8] = byte(f.kind); f.more {
		whole[8] |= moreFlag
	}
	binary.BigEndian.PutUint32(whole[4:], uint32(len(whole)-frameHead))
	binary.BigEndian.PutUint32(whole, crc32.Update(offset, castagnoli, whole[4:]))
	return b
}

// parseFrame reads the frame that b begins with, and returns its size, which is 0 if there is none.
func parseFrame(b []byte, offset uint32) (f frame, size int) {
	if len(b) < frameHead {
		return frame{}, 0
	}
	f.kind, f.more = kind(b[8]&^moreFlag), b[8]&moreFlag != 0
	length := int64(binary.BigEndian.Uint32(b[4:]))
	if f.kind != kindRecord && f.kind != kindMark && f.kind != kindDone && f.kind != kindRemoval || length > int64(len(b)-frameHead) {
		return frame{}, 0
	}
	size = frameHead + int(length)
	if crc32.Update(offset, castagnoli, b[4:size]) != binary.BigEndian.Uint32(b) {
		return frame{}, 0
	}
	body := b[frameHead:size]
	var nameLength uint64
	for _, field := range []*uint64{&f.done, &f.last, &nameLength} {
		var n int
		if *field, n = binary.Uvarint(body); n <= 0 {
			return frame{}, 0
		}
		body = body[n:]
	}
	if nameLength > uint64(len(body)) {
		return frame{}, 0
	}
	f.stream, f.data = string(body[:nameLength]), body[nameLength:]
	return f, size
}
