package trace

import (
	"encoding/binary"
	"log/slog"
	"math"
	"strings"
	"time"
)

// maxText bounds each text in a span, and so the queue's memory.
const maxText = 512

// message is a protocol buffer. The fields' numbers are those of OTLP 1's trace.proto and common.proto, and all are below 16.
type message []byte

func (m message) varint(field byte, n uint64) message {
	return binary.AppendUvarint(append(m, field<<3), n)
}

func (m message) fixed(field byte, n uint64) message {
	return binary.LittleEndian.AppendUint64(append(m, field<<3|1), n)
}

func (m message) bytes(field byte, value []byte) message {
	return append(binary.AppendUvarint(append(m, field<<3|2), uint64(len(value))), value...)
}

// text keeps to UTF-8, as a collector refuses a whole request for one string that is not.
func (m message) text(field byte, value string) message {
	return m.bytes(field, []byte(strings.ToValidUTF8(value[:min(len(value), maxText)], "\uFFFD")))
}

// attribute appends a KeyValue.
func (m message) attribute(field byte, a slog.Attr) message {
	value := make(message, 0, 128)
	switch v := a.Value; v.Kind() {
	case slog.KindBool:
		if value = value.varint(2, 0); v.Bool() {
			value[1] = 1
		}
	case slog.KindInt64:
		value = value.varint(3, uint64(v.Int64()))
	case slog.KindUint64:
		value = value.varint(3, v.Uint64())
	case slog.KindFloat64:
		value = value.fixed(4, math.Float64bits(v.Float64()))
	default:
		text := v.String()
		if text == "" {
			return m
		}
		value = value.text(1, text)
	}
	return m.bytes(field, make(message, 0, 160).text(1, a.Key).bytes(2, value))
}

// encode returns a Span.
func (s Span) encode(err error, attributes []slog.Attr) message {
	r := s.record
	m := make(message, 0, 128+48*len(attributes)).bytes(1, s.trace[:]).bytes(2, s.span[:])
	if r.parent != [8]byte{} {
		m = m.bytes(4, r.parent[:])
	}
	ended := r.began.Add(time.Since(r.began)) // by the monotonic clock
	m = m.text(5, r.name).varint(6, uint64(r.kind)).fixed(7, uint64(r.began.UnixNano())).fixed(8, uint64(ended.UnixNano()))
	for _, a := range attributes {
		m = m.attribute(9, a)
	}
	if err != nil {
		const statusError = 2
		m = m.bytes(15, message(nil).text(2, err.Error()).varint(3, statusError))
	}
	return m
}

// encoded is a span that has ended.
type encoded struct {
	service string
	span    message
}

// encodeRequest returns an ExportTraceServiceRequest, with a resource for each service.
func encodeRequest(spans []encoded, resource []slog.Attr) (request message) {
	scopes := map[string]message{}
	for _, s := range spans {
		if scopes[s.service] == nil {
			scopes[s.service] = message(nil).bytes(1, message(nil).text(1, "github.com/pipit-fn/pipit"))
		}
		scopes[s.service] = scopes[s.service].bytes(2, s.span)
	}
	for service, scope := range scopes {
		described := message(nil).attribute(1, slog.String(serviceName, service))
		for _, a := range resource {
			described = described.attribute(1, a)
		}
		request = request.bytes(1, message(nil).bytes(1, described).bytes(2, scope))
	}
	return request
}
