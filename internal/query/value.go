package query

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Kind is the JSON type of a value, as far as a filter tells them apart.
type Kind uint8

// Other is null, an array or an object, which only tests of presence and != match.
const (
	Absent Kind = iota
	Boolean
	Number
	Text
	Other
)

// A Value is what a path leads to. Text is a string's content, or another scalar as it was written.
type Value struct {
	Kind Kind
	Text string
}

// TimeLayout is how brokers write a time in UTC. Its width is fixed, so such texts compare as their times do.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// timeLayouts has the commonest first. Each that has seconds also takes a fraction.
var timeLayouts = []string{
	time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05",
	"2006-01-02T15:04Z07:00", "2006-01-02T15:04", "2006-01-02Z07:00", time.DateOnly,
}

// ParseTime reads the forms of ISO 8601 that Orion-LD does.
func ParseTime(text string) (time.Time, bool) {
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, text); err == nil && !strings.Contains(text, ",") { // Only Go takes a decimal comma.
			return t, true
		}
	}
	return time.Time{}, false
}

func parseLiteral(s string) (Value, error) {
	var text string
	switch {
	case s == "true" || s == "false":
		return Value{Boolean, s}, nil
	case strings.HasPrefix(s, `"`) && json.Unmarshal([]byte(s), &text) == nil:
		return Value{Text, text}, nil
	case s != "null" && json.Unmarshal([]byte(s), new(float64)) == nil:
		return Value{Number, s}, nil
	case strings.Contains(s, ",") || strings.Contains(s, ".."):
		return Value{}, UnsupportedError("lists and ranges in q")
	}
	if t, ok := ParseTime(s); ok {
		return Value{Text, t.UTC().Format(TimeLayout)}, nil
	}
	if strings.Contains(s, ":") && !strings.ContainsAny(s, `"<>\^{}`+"`") {
		return Value{Text, s}, nil
	}
	return Value{}, fmt.Errorf("%q is not a number, boolean, time, URI or quoted string", s)
}

// holds reports whether "v operator literal" is true. A missing value satisfies
// no comparison, and one of another kind satisfies only !=.
func holds(v Value, operator string, literal Value) bool {
	if v.Kind != literal.Kind {
		return v.Kind != Absent && operator == "!="
	}
	switch order := compare(v, literal); {
	case order < 0:
		return operator[0] == '<' || operator == "!="
	case order > 0:
		return operator[0] == '>' || operator == "!="
	default:
		return operator == "==" || operator == "<=" || operator == ">="
	}
}

// compare orders two scalars of one kind. Integers do not pass through a double.
func compare(a, b Value) int {
	if a.Kind != Number {
		return strings.Compare(a.Text, b.Text)
	}
	m, errM := strconv.ParseInt(a.Text, 10, 64)
	n, errN := strconv.ParseInt(b.Text, 10, 64)
	if errM == nil && errN == nil {
		return cmp.Compare(m, n)
	}
	x, _ := strconv.ParseFloat(a.Text, 64) // Out of range it is an infinity, which compares rightly.
	y, _ := strconv.ParseFloat(b.Text, 64)
	return cmp.Compare(x, y)
}
