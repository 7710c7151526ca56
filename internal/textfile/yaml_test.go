package textfile

import (
	"fmt"
	"strings"
	"testing"
)

func TestYAMLThatNestsTooDeepIsRefused(t *testing.T) {
	forms := func(depth int) map[string]string {
		var indented strings.Builder
		for i := range depth {
			fmt.Fprintf(&indented, "%*sa:\n", i, "")
		}
		return map[string]string{
			"lists":    strings.Repeat("[", depth) + strings.Repeat("]", depth),
			"maps":     strings.Repeat("{a: ", depth) + "1" + strings.Repeat("}", depth),
			"dashes":   strings.Repeat("- ", depth) + "1",
			"indented": indented.String(),
			"tags":     strings.Repeat("!a ", depth) + "1",
		}
	}
	for name, text := range forms(maxNesting + 1) {
		if _, err := ParseYAML("f", text); err == nil || !strings.Contains(err.Error(), "nests deeper than 100") {
			t.Errorf("%s: %v", name, err)
		}
	}
	shallow := forms(maxNesting)
	delete(shallow, "tags") // which are not valid at any depth
	shallow["long"] = strings.Repeat("- &x {a: [!!str 1, &y 2], b: '[['}\n- c:\n    - !!str d\n", 10*maxNesting)
	for name, text := range shallow {
		if _, err := ParseYAML("f", text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
