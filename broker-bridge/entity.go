package bridge

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"strings"
	"time"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/pipit-fn/pipit/internal/query"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	// maxID keeps an id within what platforms allow for a header.
	maxID = 2048
	// fingerprintDepth is how deep the order of members is ignored. Each level is scanned again.
	fingerprintDepth = 6
)

// entity is the little that the bridge needs to know of one. The rest is left to the function.
type entity struct {
	raw, id, typ string
	stamp        ngsild.Stamp // zero if it has none
	// windowed says that the stamp is a gateway's, and partial that its write is not all there yet.
	windowed, partial bool
}

// scan takes valid JSON, whose memory the entity's strings share. It finds the stamps as
// [ngsild.Entity] does, at a small part of the cost, and leaves only the rare cases to that.
func scan(raw string) (entity, error) {
	e, document := entity{raw: raw}, gjson.Parse(raw)
	if !document.IsObject() {
		return e, fmt.Errorf("an entity must be a JSON object, not %.60s", raw)
	}
	var written, result gjson.Result
	var highest uint64 // among the seqs in other attributes
	for name, member := range document.ForEach {
		switch {
		case name.Str == "id":
			e.id = member.Str
		case name.Str == "type":
			if e.typ = member.Str; member.IsArray() {
				e.typ = member.Get("0").Str
			}
		case localName(name.Str) == ngsild.WindowStamp:
			written = contentOf(member)
		case localName(name.Str) == ngsild.ResultStamp:
			result = contentOf(member)
		case member.Type == gjson.JSON:
			highest = max(highest, highestSeq(member.Raw))
		}
	}
	switch {
	case e.id == "":
		return e, errors.New(`the entity has no "id" string`)
	case len(e.id) > maxID || strings.ContainsFunc(e.id, unicode.IsControl): // it travels in a header
		return e, fmt.Errorf("the entity's id %.200q has a control character or is over %d bytes", e.id, maxID)
	case e.typ == "":
		return e, fmt.Errorf(`entity %s has no "type" string`, e.id)
	}
	if e.stamp = stampOf(result); e.stamped() {
		return e, nil
	}
	e.stamp = stampOf(written)
	e.windowed, e.partial = e.stamped(), e.stamped() && written.Get("partial").Type == gjson.True
	if whole := new(ngsild.Entity); highest > e.stamp.Seq && whole.UnmarshalJSON([]byte(raw)) == nil {
		if stamp, ok := whole.Stamp(); ok && !e.windowed {
			e.stamp = stamp
		}
		e.partial = e.partial || whole.Partial()
	}
	return e, nil
}

// highestSeq is the largest value of a member named seq, at any depth of JSON text.
func highestSeq(text string) (highest uint64) {
	for {
		// From the rare letter, which the search finds many bytes at a time.
		before, after, found := strings.Cut(text, `q"`)
		if !found {
			return highest
		}
		if value, isName := strings.CutPrefix(strings.TrimLeft(after, " \t\r\n"), ":"); isName && strings.HasSuffix(before, `"se`) {
			highest = max(highest, gjson.Parse(value).Uint())
		}
		text = after
	}
}

func (e entity) stamped() bool { return e.stamp.Seq > 0 }

// localName is what follows the vocabulary in a name that has come as a full IRI.
func localName(name string) string { return name[strings.LastIndexAny(name, "#/")+1:] }

// contentOf returns an attribute's value, in any form. Of several instances it takes the first.
func contentOf(attribute gjson.Result) gjson.Result {
	if attribute.IsArray() && attribute.Get("0.value").Exists() {
		attribute = attribute.Get("0")
	}
	for name, member := range attribute.ForEach {
		if name.Str == "value" || name.Str == "object" {
			return member
		}
	}
	return attribute
}

func stampOf(value gjson.Result) ngsild.Stamp {
	epoch, seq := value.Get("epoch").Str, value.Get("seq")
	if epoch == "" || seq.Num < 1 || seq.Num > 1<<53 {
		return ngsild.Stamp{}
	}
	return ngsild.Stamp{Epoch: epoch, Seq: seq.Uint()}
}

// attributes yields the members that are the entity's own data.
func (e entity) attributes(yield func(name string, attribute gjson.Result) bool) {
	for name, member := range gjson.Parse(e.raw).ForEach {
		if ngsild.CheckName(name.Str) == nil && !yield(name.Str, member) {
			return
		}
	}
}

func (e entity) has(wanted func(name string) bool) bool {
	for name := range e.attributes {
		if wanted(name) {
			return true
		}
	}
	return false
}

// observedAt is the latest observation time among the attributes, or zero.
func (e entity) observedAt() (latest time.Time) {
	for _, attribute := range e.attributes {
		if at, err := time.Parse(time.RFC3339, attribute.Get("observedAt").Str); err == nil && at.After(latest) {
			latest = at
		}
	}
	return latest
}

// find is for q, on an entity in normalized form.
func (e entity) find(p query.Path) query.Value {
	v := gjson.Parse(e.raw)
	for _, name := range p.Attributes {
		v = v.Get(gjson.Escape(name))
	}
	v = contentOf(v)
	for _, name := range p.Members {
		v = v.Get(gjson.Escape(name))
	}
	switch {
	case !v.Exists():
		return query.Value{}
	case v.Type == gjson.String:
		return query.Value{Kind: query.Text, Text: v.Str}
	case v.Type == gjson.Number:
		return query.Value{Kind: query.Number, Text: v.Raw}
	case v.IsBool():
		return query.Value{Kind: query.Boolean, Text: v.Raw}
	}
	return query.Value{Kind: query.Other}
}

// fingerprint stands for the state of the wanted attributes, and is never zero. It is the same
// in a notification and in the answer to a query, where order, spacing and the spelling of a time may differ.
func (e entity) fingerprint(wanted func(name string) bool) (sum uint64) {
	for name, attribute := range e.attributes {
		if wanted(name) {
			sum += fingerprint(name, attribute, fingerprintDepth)
		}
	}
	return sum | 1
}

func fingerprint(name string, value gjson.Result, depth int) uint64 {
	text := value.Raw
	if value.Type == gjson.JSON && depth > 0 {
		var sum uint64
		for key, member := range value.ForEach {
			sum += fingerprint(key.String(), member, depth-1)
		}
		text = fmt.Sprint(sum)
	} else if name == "observedAt" {
		if at, ok := query.ParseTime(value.Str); ok {
			text = at.UTC().Format(query.TimeLayout)
		}
	}
	h := fnv.New64a()
	_, _ = io.WriteString(h, name+"\x00"+text) // a hash takes anything
	sum := h.Sum64()
	return (sum ^ sum>>32) * 0x9e3779b97f4a7c15 // or the changes of two members could cancel in the sum
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}
