package ngsild_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

type pump struct {
	ID          string     `ngsi:"id"`
	Temperature float64    `ngsi:"temperature,unit=CEL"`
	Pressure    *float64   `ngsi:"pressure"`
	Spectrum    *[]float64 `ngsi:"spectrum"`
	Running     *bool      `ngsi:"running"`
	Line        *string    `ngsi:"line,relationship"`
}

func TestDecode(t *testing.T) {
	window := `{"type":"Property","value":` + storedWindow + `}`
	bad := strings.Replace(window, "[0,0,0]", "[0,0,2147483648]", 1)
	behind := strings.Replace(window, `"seq":3`, `"seq":2`, 1)
	stamp := `,"windowStamp":{"value":{"epoch":"e","seq":3}}`
	retired := strings.Replace(window, `"epoch":"e"`, `"epoch":"old"`, 1) + stamp
	mapping, err := ngsild.NewMapping[pump]()
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		attributes string
		want       pump
		cause      string
	}{
		"optional left out":    {attributes: `"temperature":0`, want: pump{}},
		"relationship":         {attributes: `"temperature":1,"line":{"object":"urn:l"}`, want: pump{Temperature: 1, Line: new("urn:l")}},
		"array reduced":        {attributes: `"temperature":1,"spectrum":{"value":5}`, want: pump{Temperature: 1, Spectrum: &[]float64{5}}},
		"windows":              {attributes: `"temperature":` + window + `,"spectrum":` + window + `,"running":` + window, want: pump{Temperature: 4, Spectrum: &[]float64{1, 3, 3, 4}, Running: new(true)}},
		"bad optional":         {attributes: `"temperature":1,"pressure":` + bad, want: pump{Temperature: 1}},
		"default instance":     {attributes: `"temperature":[{"value":1,"datasetId":"urn:d"},{"value":2}]`, want: pump{Temperature: 2}},
		"retired optional":     {attributes: `"temperature":` + window + `,"pressure":` + retired, want: pump{Temperature: 4}},
		"retired":              {attributes: `"pressure":` + window + `,"temperature":` + retired, cause: `"temperature" is no longer written`},
		"half a write":         {attributes: `"temperature":` + window + `,"pressure":` + behind, cause: `"pressure" holds window 2 while another holds window 3`},
		"retired in the epoch": {attributes: `"pressure":` + window + `,"temperature":` + behind + stamp, cause: `"temperature" is no longer written`},
		"missing":              {attributes: `"pressure":1`, cause: `"temperature" is missing`},
		"null":                 {attributes: `"temperature":null`, cause: `"temperature" has no value`},
		"bad quality":          {attributes: `"temperature":` + bad, cause: "status 0x80000000"},
		"text":                 {attributes: `"temperature":"hot"`, cause: `is "hot", which does not fit float64`},
		"text in optional":     {attributes: `"temperature":1,"pressure":"high"`, cause: `"pressure" is "high"`},
		"another unit":         {attributes: `"temperature":{"value":300,"unitCode":"KEL"}`, cause: "is in KEL, but its field is in CEL"},
		"ambiguous instance":   {attributes: `"temperature":[{"value":1,"datasetId":"urn:d"},{"value":2,"datasetId":"urn:e"}]`, cause: "2 instances"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := mapping.Decode(parse(t, `{"id":"urn:p","type":"Pump",`+c.attributes+`}`))
			c.want.ID = "urn:p"
			if c.cause != "" {
				wantError(t, err, c.cause)
			} else if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
				t.Errorf("error %v\n%s", err, diff)
			}
		})
	}
}

func TestStampedValuesNeedNotBeWindows(t *testing.T) {
	mapping, _ := ngsild.NewMapping[struct {
		Read ngsild.Stamp `ngsi:"read"`
	}]()
	got, err := mapping.Decode(parse(t, `{"id":"urn:l","type":"Log","read":{"value":{"epoch":"e","seq":1}},"written":{"value":{"epoch":"e","seq":2}}}`))
	if err != nil || got.Read.Seq != 1 {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestEncodeLeavesOutNil(t *testing.T) {
	mapping, _ := ngsild.NewMapping[pump]()
	e, err := mapping.Encode(pump{ID: "urn:p", Line: new("urn:l")})
	if err != nil {
		t.Fatal(err)
	}
	e.Type = "Pump"
	got, _ := json.Marshal(e)
	want := `{"id":"urn:p","type":"Pump","line":{"type":"Relationship","object":"urn:l"},"temperature":{"type":"Property","value":0,"unitCode":"CEL"}}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestBadTags(t *testing.T) {
	_, err := ngsild.NewMapping[struct{ Flow float64 }]()
	wantError(t, err, "Flow: tag it")
	_, err = ngsild.NewMapping[struct {
		A, B float64 `ngsi:"x"`
	}]()
	wantError(t, err, "already tagged")
	_, err = ngsild.NewMapping[struct {
		A float64 `ngsi:"x,omitempty"`
	}]()
	wantError(t, err, `unknown tag option "omitempty"`)
	_, err = ngsild.NewMapping[float64]()
	wantError(t, err, "not a struct")
}

// read decodes an entity whose attribute x has the given JSON.
func read[T any](t *testing.T, attribute string, want T, cause string) {
	t.Helper()
	type holder struct {
		X T `ngsi:"x"`
	}
	mapping, err := ngsild.NewMapping[holder]()
	if err != nil {
		t.Fatal(err)
	}
	got, err := mapping.Decode(parse(t, `{"id":"urn:p","type":"T","windowStamp":{"value":{"epoch":"e","seq":3}},"x":`+attribute+`}`))
	if cause != "" {
		wantError(t, err, cause)
	} else if diff := cmp.Diff(want, got.X); err != nil || diff != "" {
		t.Errorf("%s: error %v\n%s", attribute, err, diff)
	}
}

func TestWindowsOfOtherTypes(t *testing.T) {
	window := func(values ...string) string {
		start := time.Unix(100, 0)
		w := ngsild.Window{Stamp: ngsild.Stamp{Epoch: "e", Seq: 3}, Start: start, End: start.Add(2 * time.Second), Slots: 2}
		for i, value := range values {
			w.Samples = append(w.Samples, ngsild.Sample{Time: start.Add(time.Duration(i) * time.Second), Value: math.NaN(), JSON: value})
		}
		a, err := ngsild.NewProperty(w)
		if err != nil {
			t.Fatal(err)
		}
		return `{"value":` + string(a.Value) + `}`
	}
	read(t, window(`"a"`, `"Öl \"hot\""`), `Öl "hot"`, "")
	read(t, window(`"a"`, `"b"`), []string{"a", "b"}, "")
	read(t, window(`18446744073709551615`), uint64(math.MaxUint64), "")
	read(t, window(`"2026-01-02T03:04:05Z"`), time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), "")
	read(t, window(`"AQI="`), []byte{1, 2}, "")
	read(t, window(`[1,2]`, `[1e-9]`), []float64{1e-9}, "")
	read(t, window(`[1,2]`, `[3]`), [][]float64{{1, 2}, {3}}, "")
	read(t, window(`[1,null]`), []float64{}, "is not finite")
	read(t, window(`"a"`), 0.0, "does not fit float64")
}

func TestPlainValuesOfSensors(t *testing.T) {
	plain := func(value, more string) string {
		return `{"value":` + value + `,"sample":{"value":{"epoch":"e","seq":3` + more + `}}}`
	}
	read(t, plain("0.000000", `,"exactValue":"1e-09"`), 1e-9, "")
	read(t, plain("5.000000", ""), 5, "")
	read(t, plain("1", ""), true, "")
	read(t, plain("1.8446744073709552e19", `,"exactValue":"18446744073709551615"`), uint64(math.MaxUint64), "")
	read(t, plain(`"12"`, ""), "12", "")
	read(t, plain("7", `,"exactValue":"[7]"`), []int{7}, "")
	read(t, plain(`"unknown"`, `,"statusCode":2150891520`), "", "status 0x80340000")
	read(t, plain(`"unknown"`, `,"exactValue":"NaN"`), 0.0, "a sample is NaN")
	read(t, strings.Replace(plain("1", ""), `"seq":3`, `"seq":2`, 1), 0, "no longer written")
}
