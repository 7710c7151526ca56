package gateway

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"
)

const (
	streamVersion = 1
	// streamForm names a stream of the spool: the version, and then an epoch's fields.
	streamForm = "v%d %q %09d %s %d %q"
)

// epoch is one run of an entity's sequence numbers, which are those of a stream's records.
// The stream's name holds all of it, so damage to the spool does not leave records without an owner.
type epoch struct {
	stream       string
	entity, kind string
	// generation orders an entity's epochs, whatever the clock has done.
	generation int
	name       string
	began      time.Time
}

func newEpoch(entity, kind string, generation int) epoch {
	e := epoch{entity: entity, kind: kind, generation: generation, name: strings.ToLower(rand.Text()[:16]), began: time.Now()}
	e.stream = fmt.Sprintf(streamForm, streamVersion, e.entity, e.generation, e.name, e.began.UnixMilli(), e.kind)
	return e
}

func parseEpoch(stream string) (epoch, error) {
	e := epoch{stream: stream}
	var version int
	var began int64
	_, err := fmt.Sscanf(stream, streamForm, &version, &e.entity, &e.generation, &e.name, &began, &e.kind)
	if version > streamVersion {
		return e, fmt.Errorf("the spool's windows have format version %d and this Pipit reads %d; update Pipit", version, streamVersion)
	} else if err != nil {
		return e, fmt.Errorf("the spool is not a gateway's: it holds %.100q", stream)
	}
	e.began = time.UnixMilli(began)
	return e, nil
}
