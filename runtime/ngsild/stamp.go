package ngsild

import (
	"cmp"
	"encoding/json"
	"time"
)

// The attributes that tie a function's result to its input.
const (
	// ResultOf is a relationship to the entity that the function was called on.
	ResultOf = "resultOf"
	// ResultStamp is a property whose value is the result's [Stamp].
	ResultStamp = "resultStamp"
)

// WindowStamp is a property of a machine's entity whose value is the [Stamp] of the gateway's
// latest write. Values with an earlier one belong to sensors that are no longer written.
const WindowStamp = "windowStamp"

// Stamp identifies one write of an entity, however often it is delivered.
type Stamp struct {
	// Epoch changes when the writer starts without its earlier data.
	Epoch string `json:"epoch"`
	// Seq counts the writes within an epoch, from 1 and without gaps.
	Seq uint64 `json:"seq"`
}

// Property returns the stamp as a [ResultStamp]. With a W3C traceparent, which no broker would
// pass on as a header, the calls that the result triggers join that trace.
func (s Stamp) Property(traceparent string) Attribute {
	property, _ := NewProperty(struct { // text and numbers always encode
		Stamp
		Traceparent string `json:"traceparent,omitempty"`
	}{s, traceparent})
	return property
}

// Stamp returns the identity of the entity's latest write: its [ResultStamp] or its
// [WindowStamp]. Without either, it is that of the window that was observed last.
func (e Entity) Stamp() (Stamp, bool) {
	for _, name := range []string{ResultStamp, WindowStamp} {
		if s, ok := e.Attributes[name].stamped(); ok {
			return s.Stamp, true
		}
	}
	var newest Stamp
	var newestAt time.Time
	for _, a := range e.Attributes {
		s, ok := a.stamped()
		order := cmp.Or(a.ObservedAt.Compare(newestAt), cmp.Compare(s.Epoch, newest.Epoch))
		if s.Epoch == newest.Epoch { // the source's clock may have stepped back
			order = cmp.Compare(s.Seq, newest.Seq)
		}
		if ok && order > 0 {
			newest, newestAt = s.Stamp, a.ObservedAt
		}
	}
	return newest, newest.Epoch != ""
}

// Partial reports whether a machine's entity holds only part of a write: one that is too
// large for a request, or that a broker notifies attribute by attribute. The whole follows.
func (e Entity) Partial() bool {
	write, ok := e.Attributes[WindowStamp].stamped()
	if _, isResult := e.Attributes[ResultStamp]; !ok || isResult {
		return false
	}
	for _, a := range e.Attributes {
		if s, ok := a.reading(); ok && s.Epoch == write.Epoch && s.Seq > write.Seq {
			return true
		}
	}
	return write.Partial
}

// stamped is a value with a stamp, and the members that tell what else it is.
type stamped struct {
	Stamp
	// Partial is a [WindowStamp]'s, and Slots a window's.
	Partial bool `json:"partial"`
	Slots   int  `json:"slots"`
	// Quality and Exact are a plain value's. The latter is its JSON, if a broker would change that.
	Quality Quality `json:"statusCode"`
	Exact   string  `json:"exactValue"`
}

func (a Attribute) stamped() (s stamped, ok bool) {
	ok = len(a.Value) > 0 && a.Value[0] == '{' && json.Unmarshal(a.Value, &s) == nil
	return s, ok && s.Epoch != "" && s.Seq > 0
}

// reading returns the stamp of what the gateway wrote for a sensor: a window, or a plain value with its sub-property.
func (a Attribute) reading() (stamped, bool) {
	if s, ok := a.Sub["sample"].stamped(); ok {
		return s, true
	}
	s, ok := a.stamped()
	return s, ok && s.Slots > 0
}
