package trace

import (
	"crypto/sha256"
	"encoding/binary"
	"log/slog"
	"math/rand/v2"
	"time"
)

// Tracer makes a service's spans. It is safe for concurrent use, and no method but Close waits.
// A nil one is off: it starts no trace, and passes on those that come to it.
type Tracer struct {
	service  string
	sampler  sampler
	exporter *exporter
}

// sampler decides by a trace's id, as OpenTelemetry's Go SDK does, so that services agree without a word.
type sampler struct {
	// below is the share of the traces that are kept, of 2^63.
	below       uint64
	parentBased bool
}

func (s sampler) keeps(c Context) bool { return binary.BigEndian.Uint64(c.trace[8:])>>1 < s.below }

// Named returns a tracer for another service in the same process. Closing either closes both.
func (t *Tracer) Named(service string) *Tracer {
	if t == nil {
		return nil
	}
	return &Tracer{service, t.sampler, t.exporter}
}

// Kind is a span's role, with OTLP's numbers.
type Kind uint8

// The kinds.
const (
	Internal Kind = iota + 1
	Server
	Client
	Producer
	Consumer
)

// Span is a piece of work. Its Context is what the work passes on.
type Span struct {
	Context
	record *record // nil unless it is to be exported
}

type record struct {
	tracer *Tracer
	parent [8]byte
	kind   Kind
	name   string
	began  time.Time
}

// Start begins a span under parent, or else a new trace. Its name is the verb and its object.
func (t *Tracer) Start(parent Context, kind Kind, verb, object string) Span {
	if t == nil {
		return Span{Context: parent}
	}
	c := parent
	if !parent.Valid() {
		binary.BigEndian.PutUint64(c.trace[:], rand.Uint64()|1)
		binary.BigEndian.PutUint64(c.trace[8:], rand.Uint64())
	}
	if !parent.Valid() || !t.sampler.parentBased {
		c.sampled = t.sampler.keeps(c)
	}
	binary.BigEndian.PutUint64(c.span[:], rand.Uint64()|1)
	return t.open(c, parent, kind, verb, object)
}

func (t *Tracer) open(c, parent Context, kind Kind, verb, object string) Span {
	if !c.sampled {
		return Span{Context: c}
	}
	return Span{c, &record{t, parent.span, kind, verb + " " + object, time.Now()}}
}

// Window returns the first span's context in the trace of a gateway's write. It follows from the
// write's identity, so it needs no room in a spool, and no broker has to pass it on.
func (t *Tracer) Window(entity, epoch string, seq uint64) (c Context) {
	if t == nil {
		return c
	}
	identity := append(append(append(make([]byte, 0, 128), entity...), 0), epoch...)
	sum := sha256.Sum256(binary.BigEndian.AppendUint64(identity, seq))
	c.trace, c.span = [16]byte(sum[:16]), [8]byte(sum[16:24])
	c.sampled = t.sampler.keeps(c)
	return c
}

// StartWindow begins the span that [Tracer.Window] names.
func (t *Tracer) StartWindow(entity, epoch string, seq uint64) Span {
	return t.open(t.Window(entity, epoch, seq), Context{}, Producer, "store", "window")
}

// Recording reports whether the span will be exported.
func (s Span) Recording() bool { return s.record != nil }

// Since says that the work began earlier than the span.
func (s Span) Since(began time.Time) Span {
	if s.record != nil && began.Unix() > 0 && began.Before(s.record.began) {
		s.record.began = began
	}
	return s
}

// End queues the span for export, or drops it if the queue is full. With an error, it has failed.
// Attributes that are empty text are left out.
func (s Span) End(err error, attributes ...slog.Attr) {
	if s.record != nil {
		s.record.tracer.exporter.offer(encoded{s.record.tracer.service, s.encode(err, attributes)})
	}
}

// Counts returns how many spans the collector has taken, and how many were given up.
func (t *Tracer) Counts() (exported, dropped int64) {
	if t == nil {
		return 0, 0
	}
	return t.exporter.exported.Load(), t.exporter.dropped.Load()
}

// Close gives the spans that have ended two seconds to be exported.
func (t *Tracer) Close() {
	if t != nil {
		t.exporter.close()
	}
}
