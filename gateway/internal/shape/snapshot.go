package shape

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// AppendSnapshot appends all that the shaper holds. It must not be called from within emit.
// The layout is stored, and is part of the gateway's checkpoint, which has the version.
func (s *Shaper) AppendSnapshot(b []byte) []byte {
	for _, t := range []time.Time{s.start, s.newest, s.now, s.gapUntil} {
		b = binary.AppendVarint(b, t.UnixMicro())
	}
	b = appendText(binary.AppendVarint(b, int64(s.offset)), s.gap)
	base := s.now.UnixMicro()
	sample := func(s ngsild.Sample) {
		b = binary.AppendVarint(binary.AppendVarint(b, s.Time.UnixMicro()-base), int64(s.Quality))
		b = appendText(binary.BigEndian.AppendUint64(b, math.Float64bits(s.Value)), s.JSON)
	}
	for _, t := range s.tracks {
		if t.held == nil {
			b = binary.AppendVarint(b, 0)
		} else {
			b = binary.AppendVarint(b, 1)
			sample(*t.held)
		}
		b = binary.AppendVarint(b, int64(len(t.pending)))
		for _, s := range t.pending {
			sample(s)
		}
	}
	return b
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendVarint(b, int64(len(text))), text...)
}

// Restore gives a new shaper what one with the same plan held. On an error it is unchanged.
func (s *Shaper) Restore(snapshot []byte) error {
	r, c := &reader{rest: snapshot}, s.cutter
	c.start, c.newest, c.now, c.gapUntil = r.time(0), r.time(0), r.time(0), r.time(0)
	c.offset, c.gap = time.Duration(r.int()), r.text()
	c.tracks = make([]track, len(c.tracks))
	for i := range c.tracks {
		t := &c.tracks[i]
		if r.int() == 1 {
			t.held = new(r.sample(c.now.UnixMicro()))
		}
		for n := r.int(); n > 0 && !r.short; n-- {
			t.pending = append(t.pending, r.sample(c.now.UnixMicro()))
		}
		if c.pending += len(t.pending); t.last() != nil {
			t.latest = t.last().Time
		}
	}
	if r.short || len(r.rest) > 0 {
		return errors.New("the stored samples do not fit the machine's sensors")
	}
	s.cutter = c
	return nil
}

// reader gives zeros once its bytes have run out.
type reader struct {
	rest  []byte
	short bool
}

func (r *reader) int() int64 {
	value, n := binary.Varint(r.rest)
	r.rest, r.short = r.rest[max(n, 0):], r.short || n <= 0
	return value
}

func (r *reader) bytes(n int64) (b []byte) {
	if r.short = r.short || n < 0 || n > int64(len(r.rest)); r.short {
		return make([]byte, 8)
	}
	b, r.rest = r.rest[:n], r.rest[n:]
	return b
}

func (r *reader) text() string { return string(r.bytes(r.int())) }

func (r *reader) time(base int64) time.Time { return time.UnixMicro(base + r.int()).UTC() }

func (r *reader) sample(base int64) (s ngsild.Sample) {
	s.Time, s.Quality = r.time(base), ngsild.Quality(r.int())
	s.Value, s.JSON = math.Float64frombits(binary.BigEndian.Uint64(r.bytes(8))), r.text()
	return s
}
