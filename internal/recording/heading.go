package recording

import (
	"cmp"
	"regexp"
	"strings"
	"time"
)

// joint is where a capitalised word follows capitals or a number, as in OPCQuality and FT1Value.
var joint = regexp.MustCompile(`([\p{Lu}\d])(\p{Lu}\p{Ll})`)

// words returns those of a heading, in lower case.
func words(heading string) []string {
	heading = joint.ReplaceAllString(heading, "$1 $2")
	return strings.Fields(strings.ToLower(strings.Join(nameWord.FindAllString(heading, -1), " ")))
}

// letters returns the words of a heading with nothing between them.
func letters(heading string) string { return strings.Join(words(heading), "") }

// A timeName is what a heading says about a column's being the time.
type timeName struct {
	certain bool          // "Timestamp (UTC)": it names nothing else
	likely  bool          // "t", "seconds": it is the time if the numbers run one way
	hinted  bool          // "logged_at": it is if they are also Unix times
	date    bool          // it speaks of a date
	unit    time.Duration // zero if it gives none
}

var (
	nameWord = regexp.MustCompile(`\p{Lu}?\p{Ll}+|\p{Lu}+|[\p{L}\d]+`)

	dateWords = set("date", "datetime", "datum", "fecha")
	timeWords = set("time", "timestamp", "unixtime", "elapsed", "zeit", "uhrzeit", "zeitstempel",
		"temps", "heure", "horodatage", "hora", "tiempo")
	weakTimeWords = set("t", "ts", "epoch", "unix", "seconds", "secs", "millis", "milliseconds")
	fillerWords   = set("stamp", "string", "utc", "gmt", "local", "relative", "rel", "in", "and", "of")
	timeUnits     = map[string]time.Duration{
		"ns": time.Nanosecond, "nanoseconds": time.Nanosecond,
		"us": time.Microsecond, "µs": time.Microsecond, "μs": time.Microsecond, "microseconds": time.Microsecond,
		"ms": time.Millisecond, "msec": time.Millisecond, "millis": time.Millisecond, "milliseconds": time.Millisecond,
		"s": time.Second, "sec": time.Second, "secs": time.Second, "seconds": time.Second,
		"min": time.Minute, "minutes": time.Minute, "h": time.Hour, "hr": time.Hour, "hours": time.Hour,
		"d": day, "days": day,
	}
)

func parseTimeName(heading string) timeName {
	var name timeName
	var strong, weak, foreign bool
	for _, word := range nameWord.FindAllString(heading, -1) {
		word = strings.ToLower(word)
		name.unit = cmp.Or(timeUnits[word], name.unit)
		switch {
		case dateWords[word]:
			strong, name.date = true, true
		case timeWords[word]:
			strong = true
		case weakTimeWords[word]:
			weak = true
		case timeUnits[word] == 0 && !fillerWords[word]:
			foreign = true
		}
	}
	name.certain = strong && !foreign
	name.likely = weak && !foreign && heading != "T" // a temperature
	name.hinted = strong || weak || strings.HasSuffix(heading, "_at") || strings.HasSuffix(heading, "At")
	return name
}

func isTimeName(heading string) bool { return parseTimeName(heading).certain }
