package gateway

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/gateway/internal/shape"
	"github.com/pipit-fn/pipit/internal/query"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// unknown stands for a plain value that is bad, or that a broker cannot hold. No comparison with a number matches it.
const unknown = `"unknown"`

// encoder makes the JSON of a machine's entity. Its id and type, each sensor, and its
// stamp are on lines of their own, so that a large one is split without being parsed.
type encoder struct {
	machine Machine
	head    string
	// openings are each sensor's JSON up to its value.
	openings []string
}

func newEncoder(m Machine) encoder {
	e := encoder{machine: m, head: `{"id":` + quote(m.Entity) + `,"type":` + quote(m.Type) + ",\n"}
	for _, s := range m.Sensors {
		opening := quote(s.Attribute) + `:{"type":"Property",`
		if s.Unit != "" {
			opening += `"unitCode":` + quote(s.Unit) + ","
		}
		e.openings = append(e.openings, opening+`"value":`)
	}
	return e
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // text always encodes
	return string(quoted)
}

func (e encoder) append(b []byte, write shape.Write, stamp ngsild.Stamp) ([]byte, error) {
	b = append(b, e.head...)
	atEnd := appendObserved(nil, write[0].End)
	numbered := `{"epoch":` + quote(stamp.Epoch) + `,"seq":` + strconv.FormatUint(stamp.Seq, 10)
	for i, w := range write {
		b = append(b, e.openings[i]...)
		switch aggregate := e.machine.Sensors[i].Aggregate; {
		case e.machine.Single:
			b = appendPlain(b, w.Last(), numbered)
		case aggregate != "":
			b = appendPlain(b, aggregate.Of(w), numbered)
		default:
			w.Stamp = stamp
			value, err := w.MarshalJSON()
			if err != nil {
				return nil, err
			}
			b = append(append(b, value...), atEnd...)
		}
		b = append(b, "},\n"...)
	}
	b = append(append(b, stampOpening...), numbered[1:]...)
	if gap := write[0].Gap; gap != "" {
		b = append(append(b, `,"gap":`...), quote(gap)...)
	}
	return append(append(append(b, '}'), atEnd...), "}}"...), nil
}

const stampOpening = `"` + ngsild.WindowStamp + `":{"type":"Property","value":{`

// appendObserved leaves out a time that brokers would refuse.
func appendObserved(b []byte, t time.Time) []byte {
	if t.Unix() < 0 || t.Year() > 9999 {
		return b
	}
	return append(t.UTC().AppendFormat(append(b, `,"observedAt":"`...), query.TimeLayout), '"')
}

// appendPlain appends a value that anyone can query, and a sub-property with its
// stamp, its status, and its exact form if a broker would change it.
func appendPlain(b []byte, s ngsild.Sample, numbered string) []byte {
	const bad = 1 << 31
	value, exact := s.JSON, s.JSON
	switch {
	case s.Quality&bad != 0:
		value, exact = unknown, ""
	case value == "":
		exact = strconv.FormatFloat(s.Value, 'g', -1, 64)
		if value = exact; math.IsNaN(s.Value) || math.IsInf(s.Value, 0) {
			value = unknown
		} else if math.Round(s.Value*1e6)/1e6 == s.Value {
			exact = ""
		}
	case value == `"urn:ngsi-ld:null"` || value[0] != '"' && strings.Contains(value, "null"):
		value = unknown
	case value[0] == '"':
		exact = ""
	}
	b = append(append(appendObserved(append(b, value...), s.Time), `,"sample":{"type":"Property","value":`...), numbered...)
	if s.Quality != 0 {
		b = strconv.AppendUint(append(b, `,"statusCode":`...), uint64(s.Quality), 10)
	}
	if exact != "" {
		b = append(append(b, `,"exactValue":`...), quote(exact)...)
	}
	return append(b, "}}"...)
}

// split makes requests of an entity's JSON, each within the limit unless one sensor is
// over it. All but the last say in their stamp that they are partial.
func split(entity []byte, limit int) (requests [][]byte) {
	lines := bytes.SplitAfter(entity, []byte{'\n'})
	head, stamp := lines[0], lines[len(lines)-1]
	partial := bytes.Replace(stamp, []byte(stampOpening), []byte(stampOpening+`"partial":true,`), 1)
	request := append([]byte{'['}, head...)
	for i, sensor := range lines[1 : len(lines)-1] {
		if i > 0 && len(request)+len(sensor)+len(partial)+1 > limit {
			requests = append(requests, append(append(request, partial...), ']'))
			request = append([]byte{'['}, head...)
		}
		request = append(request, sensor...)
	}
	return append(requests, append(append(request, stamp...), ']'))
}
