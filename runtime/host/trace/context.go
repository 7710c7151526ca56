// Package trace follows an event from part to part in a W3C trace, and exports the spans over
// OTLP/HTTP. Hosts and services use it; handlers do not.
//
// It stands in for the OpenTelemetry SDK, which every function would otherwise have to
// carry, and imports only the standard library.
package trace

import (
	"encoding/hex"
	"log/slog"
	"strings"
)

// Header is the name of the HTTP header that holds a [Context].
const Header = "Traceparent"

// Context names a span, so that others can follow it. The zero value is that of no trace.
type Context struct {
	trace   [16]byte
	span    [8]byte
	sampled bool
}

// The length of a traceparent of version 00: 00-TRACE-SPAN-FLAGS.
const contextSize = 55

// Parse reads a traceparent. One that is malformed is the same as none, as the standard says.
func Parse(text string) (c Context) {
	if len(text) < contextSize || text[2] != '-' || text[35] != '-' || text[52] != '-' || text[:2] == "ff" ||
		len(text) > contextSize && (text[:2] == "00" || text[contextSize] != '-') { // a later version may add fields
		return Context{}
	}
	var version, flags [1]byte
	if !unhex(version[:], text[:2]) || !unhex(c.trace[:], text[3:35]) || !unhex(c.span[:], text[36:52]) || !unhex(flags[:], text[53:55]) || !c.Valid() {
		return Context{}
	}
	c.sampled = flags[0]&1 == 1
	return c
}

func unhex(to []byte, text string) bool {
	_, err := hex.Decode(to, []byte(text))
	return err == nil && !strings.ContainsAny(text, "ABCDEF")
}

// Valid reports whether there is a trace.
func (c Context) Valid() bool { return c.trace != [16]byte{} && c.span != [8]byte{} }

// String returns the traceparent, or "" if there is no trace.
func (c Context) String() string {
	if !c.Valid() {
		return ""
	}
	text := hex.AppendEncode(append(make([]byte, 0, contextSize), "00-"...), c.trace[:])
	text = append(hex.AppendEncode(append(text, '-'), c.span[:]), "-00"...)
	if c.sampled {
		text[contextSize-1] = '1'
	}
	return string(text)
}

// Attr names the trace in a line of a log. Without a trace it is empty, and so is left out.
func (c Context) Attr() slog.Attr {
	if !c.Valid() {
		return slog.Attr{}
	}
	return slog.String("trace_id", hex.EncodeToString(c.trace[:]))
}
