package command

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Argument is a fixed Value, or the caller's within Min and Max, or the caller's choice from Allowed.
// Text that reads as a number, true or false is taken as that, unless it is within double quotes.
type Argument struct {
	Value   *string  `yaml:"value"`
	Min     *float64 `yaml:"min"`
	Max     *float64 `yaml:"max"`
	Allowed []string `yaml:"allowed"`
}

// Validate refuses an argument that would let a caller send anything.
func (a Argument) Validate() error {
	switch {
	case a.forms() != 1:
		return errors.New("give one of value, min and max, or allowed")
	case (a.Min == nil) != (a.Max == nil):
		return errors.New("a range needs both min and max")
	case a.Min != nil && (exact(*a.Min) == nil || exact(*a.Max) == nil || *a.Min > *a.Max):
		return fmt.Errorf("min is %v and max is %v; want numbers, with min the lower", *a.Min, *a.Max)
	case slices.Contains(a.Allowed, ""):
		return errors.New(`an item of allowed is blank; write empty text as '""'`)
	}
	return nil
}

// forms counts the ways in which a is constrained.
func (a Argument) forms() (n int) {
	for _, has := range []bool{a.Value != nil, a.Min != nil || a.Max != nil, len(a.Allowed) > 0} {
		if has {
			n++
		}
	}
	return n
}

// accept returns the JSON to send for a caller's text.
func (a Argument) accept(text string) (json.RawMessage, error) {
	value := toJSON(text)
	n := number(value)
	if a.Min != nil {
		if n == nil || n.Cmp(exact(*a.Min)) < 0 || n.Cmp(exact(*a.Max)) > 0 {
			return nil, fmt.Errorf("%.40q is not a number from %v to %v", text, *a.Min, *a.Max)
		}
		return value, nil
	}
	for _, allowed := range a.Allowed {
		listed := toJSON(allowed)
		if m := number(listed); bytes.Equal(listed, value) || toText(listed) == text || m != nil && n != nil && m.Cmp(n) == 0 {
			return listed, nil
		}
	}
	return nil, fmt.Errorf("%.40q is not one of %s", text, strings.Join(a.Allowed, ", "))
}

// numberForm is a number as people write it. One with leading zeros, such as 007, is a name.
var numberForm = regexp.MustCompile(`^(?:\+|(-))?(0|[1-9]\d*)?(?:\.(\d*))?([eE][+-]?\d{1,3})?$`)

func toJSON(text string) json.RawMessage {
	if parts := numberForm.FindStringSubmatch(text); parts != nil && parts[2]+parts[3] != "" {
		return []byte(parts[1] + cmp.Or(parts[2], "0") + strings.TrimSuffix("."+parts[3], ".") + parts[4])
	} else if lower := strings.ToLower(text); lower == "true" || lower == "false" {
		return []byte(lower)
	} else if strings.HasPrefix(text, `"`) && json.Valid([]byte(text)) {
		return []byte(text)
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

// toText returns a string's own text, and the JSON of any other value.
func toText(value json.RawMessage) string {
	text := string(value)
	_ = json.Unmarshal(value, &text) // which leaves it alone otherwise
	return text
}

// number is exact, so that no value passes a limit by being rounded to it. It is nil for any other value.
func number(value json.RawMessage) *big.Rat {
	n, _ := new(big.Rat).SetString(string(value))
	return n
}

// exact returns a limit as it was written: 0.1, not the float that is nearest to that.
func exact(limit float64) *big.Rat { return number(strconv.AppendFloat(nil, limit, 'g', -1, 64)) }
