package broker

import (
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/pipit-fn/pipit/internal/query"
)

// firstOutside returns the first character of s that is neither an ASCII letter
// or digit nor among the extra ones.
func firstOutside(s, extra string) (rune, bool) {
	for _, c := range s {
		alphanumeric := 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9'
		if !alphanumeric && !strings.ContainsRune(extra, c) {
			return c, true
		}
	}
	return 0, false
}

// checkURI applies Orion-LD's rule for ids. It refuses the semicolon, and so a
// raw OPC UA node id, although a URI may hold one.
func checkURI(v value, what string) error {
	if err := v.want(text, what); err != nil {
		return err
	}
	if !strings.Contains(v.text, ":") {
		return fmt.Errorf("%s %q is not a URI: it has no colon", what, v.text)
	}
	ascii := strings.Map(func(c rune) rune {
		if c >= utf8.RuneSelf {
			return -1
		}
		return c
	}, v.text)
	if c, found := firstOutside(ascii, "%:/?#[]@!$&'()*+,=-._~"); found {
		return fmt.Errorf("%s %q has the forbidden character %q", what, v.text, c)
	}
	return nil
}

// checkName applies the rule for the names of attributes and entity types.
func checkName(v value, what string) error {
	if err := v.want(text, what); err != nil {
		return err
	}
	if v.text == "" {
		return fmt.Errorf("%s is empty", what)
	}
	if i := strings.IndexAny(v.text, "=[]&?\"' \t\n\b"); i >= 0 {
		return fmt.Errorf("%s %q has the forbidden character %q", what, v.text, v.text[i])
	}
	return nil
}

// parseIDPattern returns nil for no pattern. Patterns are POSIX, so a Perl class
// such as \d is an error, and they are not anchored.
func parseIDPattern(pattern string) (*regexp.Regexp, error) {
	if pattern == "" {
		return nil, nil
	}
	re, err := regexp.CompilePOSIX(pattern)
	if err != nil {
		return nil, fmt.Errorf("idPattern: %w", err)
	}
	return re, nil
}

func parseTime(v value, what string) (time.Time, error) {
	if err := v.want(text, what); err != nil {
		return time.Time{}, err
	}
	_, fraction, _ := strings.Cut(v.text, ".")
	if len(fraction)-len(strings.TrimLeft(fraction, "0123456789")) > 6 {
		return time.Time{}, fmt.Errorf("%s %q has more than 6 fractional digits", what, v.text)
	}
	t, ok := query.ParseTime(v.text)
	if !ok {
		return time.Time{}, fmt.Errorf("%s %q is not an ISO 8601 time", what, v.text)
	}
	if t.Year() < 1970 {
		return time.Time{}, fmt.Errorf("%s %q is before 1970", what, v.text)
	}
	return t, nil
}

// timeOf cuts t to milliseconds.
func timeOf(t time.Time) value { return textOf(t.UTC().Format(query.TimeLayout)) }

// newID returns an id for a thing of the given type that ends in a random UUID.
func newID(typ string) string { return "urn:ngsi-ld:" + typ + ":" + uuid.NewString() }
