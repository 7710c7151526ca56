package ngsild

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
)

var errNoValue = errors.New("has no value")

func (f field) decode(e Entity, latest func() Stamp, target reflect.Value) error {
	optional := target.Kind() == reflect.Pointer
	a, found := e.Attributes[f.name]
	reading, isReading := a.reading()
	_, isResult := e.Attributes[ResultStamp] // whose windows are a handler's, of any age
	_, named := e.Attributes[WindowStamp]
	stale := isReading && !isResult && reading.Stamp != latest() &&
		target.Type() != attributeType && target.Type() != reflect.PointerTo(attributeType)
	switch {
	case stale && reading.Epoch == latest().Epoch && (!named || e.Partial()):
		return fmt.Errorf("holds window %d while another holds window %d", reading.Seq, latest().Seq)
	case (stale || !found) && optional:
		return nil
	case stale:
		return errors.New("is no longer written by the gateway")
	case !found:
		return errors.New("is missing; make its field a pointer if that is expected")
	case f.unit != "" && a.UnitCode != "" && a.UnitCode != f.unit:
		return fmt.Errorf("is in %s, but its field is in %s", a.UnitCode, f.unit)
	case !isReading:
		reading = stamped{}
	}
	if !optional {
		return decodeValue(a, reading, target)
	}
	value := reflect.New(target.Type().Elem())
	err := decodeValue(a, reading, value.Elem())
	if err == nil {
		target.Set(value)
	} else if !errors.Is(err, errNoValue) {
		return err
	}
	return nil
}

func decodeValue(a Attribute, reading stamped, target reflect.Value) (err error) {
	raw := a.Value
	switch {
	case target.Type() == attributeType:
		target.Set(reflect.ValueOf(a))
		return nil
	case a.isNull():
		return errNoValue
	case a.DatasetID != "" && len(a.Others) > 0:
		return fmt.Errorf("has %d instances and no default one; read it as an ngsild.Attribute", len(a.Others)+1)
	case reading.Slots > 0:
		raw, err = reduceWindow(raw, target.Type())
	case reading.Epoch != "":
		raw, err = plainSample(raw, reading).textFor(target.Type())
	}
	if err != nil {
		return err
	}
	err = json.Unmarshal(raw, target.Addr().Interface())
	if err != nil && target.Kind() == reflect.Slice && raw[0] != '[' {
		// Brokers reduce an array of one to its element.
		err = json.Unmarshal(fmt.Appendf(nil, "[%s]", raw), target.Addr().Interface())
	}
	if mismatch := new(json.UnmarshalTypeError); errors.As(err, &mismatch) {
		return fmt.Errorf("is %s, which does not fit %s", excerpt(raw), target.Type())
	} else if err != nil {
		return fmt.Errorf("cannot be read: %w", err)
	}
	return nil
}

// plainSample undoes what a broker has done to a sensor's plain value.
func plainSample(raw json.RawMessage, reading stamped) Sample {
	text := string(raw)
	if reading.Exact != "" {
		text = reading.Exact
	}
	s := Sample{Quality: reading.Quality, JSON: text}
	// A float may have come back as 5.000000, and an integer may be past 2^53.
	if value, err := strconv.ParseFloat(text, 64); err == nil && (math.Abs(value) < 1<<53 || strings.Trim(text, "-0123456789") != "") {
		s.Value, s.JSON = value, ""
	}
	return s
}

// reduceWindow returns what a field of type t expects of a window. For a struct or a map, that is the window as it is.
func reduceWindow(raw json.RawMessage, t reflect.Type) (json.RawMessage, error) {
	leaf, depth := t, 0
	for ; leaf.Kind() == reflect.Slice && leaf.Elem().Kind() != reflect.Uint8 || leaf.Kind() == reflect.Array; leaf = leaf.Elem() {
		depth++
	}
	switch kind := leaf.Kind(); {
	case kind >= reflect.Bool && kind <= reflect.Float64, kind == reflect.String:
	case leaf == reflect.TypeFor[time.Time](), leaf == reflect.TypeFor[[]byte]():
	default:
		return raw, nil
	}
	var w Window
	if err := w.UnmarshalJSON(raw); err != nil {
		return nil, fmt.Errorf("cannot be read: %w", err)
	}
	last := w.Last()
	if dimensions := len(last.JSON) - len(strings.TrimLeft(last.JSON, "[")); depth <= dimensions {
		return last.textFor(leaf)
	}
	series := []byte{'['}
	for _, s := range w.Resample() {
		text, err := s.textFor(leaf)
		if err != nil {
			return nil, err
		}
		series = append(append(series, text...), ',')
	}
	return append(series[:len(series)-1], ']'), nil
}

// textFor returns the sample as JSON for a value of type t.
func (s Sample) textFor(t reflect.Type) (json.RawMessage, error) {
	switch {
	case s.JSON != "" && s.Quality.Good():
		if t.Kind() != reflect.String && s.JSON[0] == '[' && strings.Contains(s.JSON, "null") && !strings.Contains(s.JSON, `"`) {
			return nil, fmt.Errorf("%w: an element of its array is not finite", errNoValue) // which would read as 0
		}
		return json.RawMessage(s.JSON), nil
	case !s.Usable():
		return nil, fmt.Errorf("%w: a sample is %v with status 0x%08X", errNoValue, s.Value, uint32(s.Quality))
	case t.Kind() == reflect.Bool:
		return strconv.AppendBool(nil, s.Value != 0), nil
	}
	return appendNumber(nil, s.Value), nil
}
