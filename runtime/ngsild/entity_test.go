package ngsild_test

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func parse(t *testing.T, text string) ngsild.Entity {
	t.Helper()
	var e ngsild.Entity
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		t.Fatal(err)
	}
	return e
}

func wantError(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("got error %v, want one with %q", err, cause)
	}
}

func TestReadsWhatBrokersSend(t *testing.T) {
	files, _ := filepath.Glob("testdata/notifications/*.http")
	if len(files) != 9 {
		t.Fatalf("found %d notifications", len(files))
	}
	for _, file := range files {
		name := filepath.Base(file)
		t.Run(name, func(t *testing.T) {
			request, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			_, body, _ := strings.Cut(string(request), "\r\n\r\n")
			var notification struct{ Data []ngsild.Entity }
			if err := json.Unmarshal([]byte(body), &notification); err != nil {
				t.Fatal(err)
			}
			e, attribute, want := notification.Data[0], "temperature", "71.25"
			switch name[:2] {
			case "05":
				want = "72"
			case "09":
				if others := e.Attributes[attribute].Others; len(others) != 1 || string(others[0].Value) != "83.5" {
					t.Errorf("other instances: %+v", others)
				}
			case "10":
				attribute = "https://example.org/plant#temperature"
				if got := e.Attributes[attribute].Sub["quality"].Value; string(got) != `"Uncertain"` {
					t.Errorf("sub-attribute: %s", got)
				}
			}
			if got := string(e.Attributes[attribute].Value); e.ID != "urn:ngsi-ld:Machine:press-07" || got != want {
				t.Errorf("%s has temperature %s, want %s", e.ID, got, want)
			}
			written, err := json.Marshal(e)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(e, parse(t, string(written))); diff != "" {
				t.Errorf("changed by writing and reading:\n%s", diff)
			}
		})
	}
}

func TestWritesUTCMilliseconds(t *testing.T) {
	a, _ := ngsild.NewProperty(1.5)
	a.ObservedAt = time.Date(2026, 3, 4, 9, 15, 30, 123456789, time.FixedZone("CET", 3600))
	got, err := json.Marshal(ngsild.Entity{ID: "urn:a", Type: "T", Attributes: map[string]ngsild.Attribute{"x": a}})
	want := `{"id":"urn:a","type":"T","x":{"type":"Property","value":1.5,"observedAt":"2026-03-04T08:15:30.123Z"}}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestRefusesToWriteWhatBrokersRefuse(t *testing.T) {
	one, _ := ngsild.NewProperty(1)
	old := one
	old.ObservedAt = time.Date(1601, 1, 1, 0, 0, 0, 0, time.UTC)
	with := func(name string, a ngsild.Attribute) ngsild.Entity {
		return ngsild.Entity{ID: "urn:a", Type: "T", Attributes: map[string]ngsild.Attribute{name: a}}
	}
	for cause, e := range map[string]ngsild.Entity{
		"not a URI":   {ID: "pump", Type: "T"},
		`holds ';'`:   {ID: "urn:ns=2;s=X", Type: "T"},
		"no type":     {ID: "urn:a"},
		`holds ' '`:   with("flow rate", one),
		"reserved":    with("id", one),
		"null":        with("x", ngsild.Attribute{Kind: ngsild.Property, Value: json.RawMessage("null")}),
		"before 1970": with("x", old),
	} {
		_, err := json.Marshal(e)
		wantError(t, err, cause)
	}
	_, err := ngsild.NewProperty(math.NaN())
	wantError(t, err, "NaN")
}

func TestOfSeveralTypesTheFirstIsRead(t *testing.T) {
	if e := parse(t, `{"id":"urn:a","type":["T","U"]}`); e.Type != "T" {
		t.Errorf("the type is %q", e.Type)
	}
	for _, types := range []string{`[]`, `[5]`, `[""]`} {
		wantError(t, json.Unmarshal([]byte(`{"id":"urn:a","type":`+types+`}`), new(ngsild.Entity)), `no "type"`)
	}
}

func TestMalformedEntities(t *testing.T) {
	deep := strings.Repeat(`{"value":1,"x":`, 20) + "1" + strings.Repeat("}", 20)
	for text, cause := range map[string]string{
		`[1]`:            "must be a JSON object",
		`{"type":"T"}`:   `no "id"`,
		`{"id":"urn:a"}`: `no "type"`,
		`{"id":"urn:a","type":"T","x":{"type":"Property"}}`:            `"x": the Property has no "value"`,
		`{"id":"urn:a","type":"T","x":{"value":1,"observedAt":"now"}}`: "observedAt",
		`{"id":"urn:a","type":"T","x":` + deep + `}`:                   "nest deeper",
	} {
		wantError(t, json.Unmarshal([]byte(text), new(ngsild.Entity)), cause)
	}
}

func TestStampIsThatOfTheNewestWindow(t *testing.T) {
	e := parse(t, `{"id":"urn:a","type":"T","plain":1,
		"retired":{"value":{"epoch":"old","seq":900},"observedAt":"2026-01-01T00:00:00Z"},
		"behind": {"value":{"epoch":"new","seq":6},"observedAt":"2026-02-01T00:00:00Z"},
		"ahead":  {"value":{"epoch":"new","seq":7,"slots":1},"observedAt":"2026-02-01T00:00:00Z"}}`)
	if got, _ := e.Stamp(); got != (ngsild.Stamp{Epoch: "new", Seq: 7}) {
		t.Errorf("Stamp() = %v", got)
	}
	for stamp, partial := range map[string]bool{
		`{"epoch":"old","seq":900}`:                false, // the machine's clock was set back
		`{"epoch":"old","seq":900,"partial":true}`: true,
		`{"epoch":"new","seq":7}`:                  false,
		`{"epoch":"new","seq":6}`:                  true,
	} {
		e.Attributes[ngsild.WindowStamp] = ngsild.Attribute{Value: json.RawMessage(stamp)}
		var want ngsild.Stamp
		err := json.Unmarshal([]byte(stamp), &want)
		if got, _ := e.Stamp(); err != nil || got != want || e.Partial() != partial {
			t.Errorf("with %s, Stamp() = %v and Partial() = %v", stamp, got, e.Partial())
		}
	}
}
