package ngsild

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// The attributes that tie a function's result to its input.
const (
	// ResultOf is a relationship to the entity that the function was called on.
	ResultOf = "resultOf"
	// ResultStamp is a property whose value is the result's [Stamp].
	ResultStamp = "resultStamp"
)

// WindowEpoch is a property of a machine's entity that names the epoch of its
// current windows. Those of other epochs belong to sensors that are no longer written.
const WindowEpoch = "windowEpoch"

// Reserved reports whether Pipit reads a meaning into an attribute's name, so that no sensor can have it.
func Reserved(name string) bool { return name == ResultStamp || name == WindowEpoch }

// Stamp identifies one write of an entity, however often it is delivered.
type Stamp struct {
	// Epoch changes when the writer starts without its earlier data.
	Epoch string `json:"epoch"`
	// Seq counts the writes within an epoch, from 1 and without gaps.
	Seq uint64 `json:"seq"`
}

// Stamp returns the identity of the entity's latest write: a result's own
// stamp, or else that of the newest window among the named attributes (all, if
// none is named). Without a [WindowEpoch], the epoch observed last is the newest.
func (e Entity) Stamp(attributes ...string) (Stamp, bool) {
	if stamp, ok := e.Attributes[ResultStamp].stamp(); ok {
		return stamp, true
	}
	var current string
	_ = json.Unmarshal(e.Attributes[WindowEpoch].Value, &current) // it may be absent
	var newest Stamp
	var newestAt time.Time
	for name, a := range e.Attributes {
		if len(attributes) > 0 && !slices.Contains(attributes, name) {
			continue
		}
		stamp, ok := a.stamp()
		if !ok || current != "" && stamp.Epoch != current {
			continue
		}
		order := cmp.Or(a.ObservedAt.Compare(newestAt), cmp.Compare(stamp.Epoch, newest.Epoch))
		if stamp.Epoch == newest.Epoch { // the source's clock may have stepped back
			order = cmp.Compare(stamp.Seq, newest.Seq)
		}
		if order > 0 {
			newest, newestAt = stamp, a.ObservedAt
		}
	}
	return newest, newest.Epoch != ""
}

func (a Attribute) stamp() (Stamp, bool) {
	var stamp Stamp
	ok := len(a.Value) > 0 && a.Value[0] == '{' && json.Unmarshal(a.Value, &stamp) == nil
	return stamp, ok && stamp.Epoch != "" && stamp.Seq > 0
}

// windowStamp is stamp for windows alone; other values may have such members too.
func (a Attribute) windowStamp() (Stamp, bool) {
	var w struct {
		Stamp
		Slots int `json:"slots"`
	}
	ok := len(a.Value) > 0 && a.Value[0] == '{' && json.Unmarshal(a.Value, &w) == nil
	return w.Stamp, ok && w.Epoch != "" && w.Seq > 0 && w.Slots > 0
}
