package gateway

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/pipit-fn/pipit/gateway/internal/shape"
)

// A checkpoint is stored with each batch of writes. It is the version, the machine's digest and,
// if the reading can go on from there, the bookmark after its length, and the shaper's snapshot.
// The version alone begins an epoch after damage.
const checkpointVersion = 1

// digest covers all that a snapshot and a bookmark depend on.
func (m Machine) digest() [8]byte {
	p, h := m.plan(), sha256.New()
	fmt.Fprintf(h, "%q %d %d %t %t", m.Endpoint, p.Step, p.Slots, p.OnTheClock, m.Single)
	for i, s := range p.Sensors {
		fmt.Fprintf(h, "\n%q %d %g %g", m.Sensors[i].Node, s.Sampling, s.Scale, s.Offset)
	}
	return [8]byte(h.Sum(nil))
}

func (f *feed) appendCheckpoint(b []byte, shaper *shape.Shaper, bookmark []byte) []byte {
	if b = append(append(b, checkpointVersion), f.digest[:]...); shaper == nil {
		return b
	}
	return shaper.AppendSnapshot(append(binary.AppendUvarint(b, uint64(len(bookmark))), bookmark...))
}

// restore takes up where an earlier process left off.
func (f *feed) restore(checkpoint []byte) error {
	const head = 1 + len(f.digest)
	switch f.cause = causeStop; {
	case len(checkpoint) > 0 && checkpoint[0] != checkpointVersion:
		return fmt.Errorf("its checkpoint has format version %d and this Pipit reads %d; update Pipit", checkpoint[0], checkpointVersion)
	case len(checkpoint) == 1:
		f.cause = causeDamage
		return nil
	case len(checkpoint) <= head:
		return nil
	case [8]byte(checkpoint[1:]) != f.digest:
		f.cause = causeChange
		return nil
	}
	size, n := binary.Uvarint(checkpoint[head:])
	if n <= 0 || size > uint64(len(checkpoint)-head-n) {
		return errors.New("its checkpoint is malformed")
	}
	rest := checkpoint[head+n:]
	f.bookmark = rest[:size]
	return f.shaper.Restore(rest[size:])
}
