package trace_test

import (
	"math"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/scheduler-proxy/sim/trace"
)

const (
	invocations = `HashOwner,HashApp,HashFunction,Trigger,7,8,9
plant,pumps,watch,http,0,1250,3
plant,fans,watch,timer,1,1,1
`
	durations = `HashOwner,HashApp,HashFunction,Average,percentile_Average_0,percentile_Average_1,percentile_Average_25,percentile_Average_50,percentile_Average_75,percentile_Average_99,percentile_Average_100
plant,fans,watch,5,5,5,5,5,5,5,5.5
plant,idle,sleep,1,1,1,1,1,1,1,1
plant,pumps,watch,60,2,4,28,50,100,340,2000
`
	startUps = `{"runtimeData": [
{"r": "go", "i": [40.25, 45]},
{"r": "unmeasured", "i": []},
{"r": "java", "i": [300]}]}
`
)

// folder has the three files, with pairs of a name and a text written over them.
func folder(t *testing.T, pairs ...string) string {
	t.Helper()
	dir := t.TempDir()
	testkit.Write(t, dir, "invocations.csv", invocations, "durations.csv", durations, "lambda-cold-starts.json", startUps)
	testkit.Write(t, dir, pairs...)
	return dir
}

func load(t *testing.T, dir string) *trace.Trace {
	t.Helper()
	loaded, err := trace.Load(dir)
	if err != nil {
		t.Fatal(err)
	}
	return loaded
}

func TestLoad(t *testing.T) {
	const ms = time.Millisecond
	got := load(t, folder(t))
	pumps, fans := got.Functions[0], got.Functions[1]
	if len(got.Functions) != 2 || !slices.Equal(pumps.Calls, []int{0, 1250, 3}) || fans.Duration(1) != 11*ms/2 {
		t.Errorf("got functions %v", got.Functions)
	}
	if want := [][]time.Duration{{161 * ms / 4, 45 * ms}, {300 * ms}}; !reflect.DeepEqual(got.StartUps, want) {
		t.Errorf("got start-ups %v, want %v", got.StartUps, want)
	}
	for quantile, want := range map[float64]float64{-1: 2, math.NaN(): 2, 0: 2, 0.005: 3, 0.25: 28, 0.5: 50, 0.625: 75, 0.995: 1170, 1: 2000, 2: 2000} {
		if got := pumps.Duration(quantile); math.Abs(1000*got.Seconds()-want) > 0.001 {
			t.Errorf("quantile %v: got %v, want %v ms", quantile, got, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := load(t, folder(t))
	for name, save := range map[string]func(string) string{
		"BOM and CRLF":    func(s string) string { return "\ufeff" + strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":              strings.NewReplacer("\n", "\r").Replace,
		"decimal commas":  strings.NewReplacer(",", ";", ".", ",").Replace,
		"tabs":            strings.NewReplacer(",", "\t").Replace,
		"padding":         strings.NewReplacer(",", " , ").Replace,
		"blank cells":     strings.NewReplacer("\n", ",,\n,,,\n\n").Replace,
		"other case":      strings.NewReplacer("Hash", "hash", "Average", "AVERAGE").Replace,
		"title and notes": func(s string) string { return "sep=,\nThe 2\" line\n" + s + "# checked\n" },
		"quotes":          func(s string) string { return regexp.MustCompile(`[^,\n]+`).ReplaceAllString(s, `"$0"`) },
		"UTF-16": func(s string) string {
			s, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
			return s
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := load(t, folder(t, "invocations.csv", save(invocations), "durations.csv", save(durations))); !reflect.DeepEqual(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
		})
	}
}

func TestErrorsNameFileLineAndCause(t *testing.T) {
	for _, c := range []struct{ old, replacement, want string }{
		{invocations, "", "invocations.csv:1: no header"},
		{invocations, "HashOwner,HashApp,HashFunction,1\n", "invocations.csv:1: no rows"},
		{"7,8,9", "7,9,10", "invocations.csv:1: minute 9 follows minute 7"},
		{"7,8,9", "7th,8,9", `invocations.csv:1: column 5 is headed "7th"`},
		{invocations, "HashOwner,HashApp,HashFunction\na,b,c", "invocations.csv:1: no column is headed by a minute"},
		{"Trigger", "HashApp", "invocations.csv:1: the header has the column HashApp twice"},
		{"1250", "1,250", "invocations.csv:2: the row has 8 cells and the header 7"},
		{"1250", `"1,250"`, `invocations.csv:2: "1,250" in column 8 may have a decimal mark or`},
		{"1250", "", `invocations.csv:2: "" in column 8 is not a plain number`},
		{"1250", "-1", `invocations.csv:2: "-1" in column 8 is not a count`},
		{"1250", "1.5", `invocations.csv:2: "1.5" in column 8 is not a count`},
		{"1250", `"1250`, "invocations.csv:2: not valid CSV"},
		{"1,1,1", "1,1", "invocations.csv:3: the row has 6 cells"},
		{"fans", "pumps", `invocations.csv:3: function "watch" is also on line 2`},
		{"fans", "belts", `invocations.csv:3: durations.csv has no row for function "watch"`},
		{"plant,fans,watch", "Total,,", "invocations.csv:3: HashFunction is empty"},
		{"Average_75", "Average_80", "durations.csv:1: the header lacks the column percentile_Average_75"},
		{"340", "NaN", `durations.csv:4: "NaN" in column percentile_Average_99 is not a plain number`},
		{"340", "34", `durations.csv:4: "34" in column percentile_Average_99 is less than`},
		{"2000", "1e30", `durations.csv:4: "1e30" in column percentile_Average_100 is not a time`},
		{"[300]", "[300,]", "lambda-cold-starts.json:4: not valid JSON"},
		{"[300]", "300", "lambda-cold-starts.json:4: 300 is not a list of start-up times"},
		{`{"r": "java", "i": [300]}`, "7", "lambda-cold-starts.json:4: unexpected number"},
		{"[300]", "[-3]", "lambda-cold-starts.json:4: [-3] is not a list of start-up times"},
		{"45", "null", "lambda-cold-starts.json:2: [40.25, null] is not a list"},
		{"runtimeData", "data", "lambda-cold-starts.json:1: no start-up times"},
	} {
		dir := folder(t)
		file, _, _ := strings.Cut(c.want, ":")
		testkit.Edit(t, dir+"/"+file, c.old, c.replacement)
		_, err := trace.Load(dir)
		testkit.WantError(t, err, c.want)
	}
	_, err := trace.Load(t.TempDir())
	testkit.WantError(t, err, "durations.csv")
}

func TestThePublishedTraces(t *testing.T) {
	const dir = "../../../../shared/data/traces"
	if _, err := os.Stat(dir); err != nil {
		t.Skip("../shared/data/traces is absent")
	}
	got := load(t, dir)
	if len(got.Functions) != 500 || len(got.Functions[0].Calls) != 8*60 || len(got.StartUps) != 620 {
		t.Errorf("got %d functions over %d minutes, and %d runtimes", len(got.Functions), len(got.Functions[0].Calls), len(got.StartUps))
	}
}
