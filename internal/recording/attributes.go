package recording

import (
	"strconv"
	"strings"
	"unicode"

	"github.com/pipit-fn/pipit/internal/sensorname"
)

// Attributes returns an NGSI-LD attribute name for each sensor: its own, with an
// underscore for each run of characters other than letters, digits and hyphens, and
// a number after one that is taken or reserved. Models and replays both use these.
func (r *Recording) Attributes() []string {
	names := make([]string, len(r.Sensors))
	taken := map[string]bool{}
	for i, sensor := range r.Sensors {
		base := strings.Join(strings.FieldsFunc(sensor.Name, func(r rune) bool {
			return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-'
		}), "_")
		names[i] = base
		for n := 2; taken[names[i]] || sensorname.Check(names[i]) != nil; n++ {
			names[i] = base + "_" + strconv.Itoa(n)
		}
		taken[names[i]] = true
	}
	return names
}
