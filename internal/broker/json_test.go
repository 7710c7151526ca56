package broker

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// FuzzJSON checks that a document keeps its meaning, but for the rounding of floats.
func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`1`, ` [ ] `, `{}`, `"\ud83d\ude00\\"`, `{"a":`,
		"{ \"a\\\"\" :\t[ 1.25e-3 , -0.0, null ,true],\r\n\"b\":{\"\":\"]},\"} }",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, doc string) {
		v, err := parseJSON([]byte(doc))
		if err != nil {
			return
		}
		var want any
		if err := json.Unmarshal([]byte(doc), &want); err != nil {
			t.Fatalf("accepted %q, which encoding/json refuses: %v", doc, err)
		}
		got := decode[any](t, string(v.appendTo(nil)))
		if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-6)); diff != "" {
			t.Errorf("%q (-want +got):\n%s", doc, diff)
		}
	})
}
