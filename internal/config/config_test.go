package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/testkit"
)

var all = []string{"broker", "state", "proxy", "bridge", "machines", "triggers", "providers", "functions", "workflows"}

func load(t *testing.T, text string, sections ...string) (config.Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "pipit.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return config.Load(path, sections...)
}

func TestSampleAsPeopleSaveIt(t *testing.T) {
	data, err := os.ReadFile("testdata/pipit.yaml")
	if err != nil {
		t.Fatal(err)
	}
	clean := string(data)
	want, err := load(t, clean, all...)
	if err != nil {
		t.Fatal(err)
	}
	sensor := gateway.Sensor{Node: "ns=3;s=Melt.Temperature", Attribute: "melt", Sampling: 50 * time.Millisecond, Unit: "KEL"}
	if want.Machines[0].Sensors[0] != sensor || want.Machines[0].Window != 10 || !want.Functions[0].Idempotent ||
		want.Providers[0].KeepWarm != 8*time.Second || want.Triggers[0].Function != "anomaly" || len(want.Workflows[0].Steps) != 4 {
		t.Fatalf("got %+v", want)
	}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"CRLF and a mark":  "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":           utf16,
		"document markers": "%YAML 1.2\n---\n# plant\n" + clean + "...\n",
		"a last marker":    clean + "---\n",
		"other spellings":  strings.NewReplacer("true", "Yes", "window: 10", `window: "10" # samples`, "50ms", "50 ms").Replace(clean),
		"anchors":          "x-fast: &fast {sampling: 50ms, unit: CEL}\n" + strings.Replace(clean, "sampling: 50ms", "<<: *fast", 1),
	} {
		if got, err := load(t, text, all...); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: %v\n%s", name, err, cmp.Diff(want, got))
		}
	}
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	const machine = "machines:\n  - entity: urn:m\n    type: T\n    endpoint: opc.tcp://plc\n    sensors:\n"
	for text, want := range map[string]string{
		"broker: {}\nmachine: []":                               `:2: unknown key "machine" in the file; did you mean "machines"?`,
		machine + "      - {node: i=1, attribte: x}":            `:6: unknown key "attribte" in sensors[0]; did you mean "attribute"?`,
		"broker:\n  password: x":                                `:2: unknown key "password" in broker; the known ones are url, tenant`,
		machine + "      - {node: i=1, attribute: a b}":         `:6: sensors[0]: attribute name "a b"`,
		machine + "      - node: i=1\n        sampling: 50":     `:7: sampling is "50"; want a duration`,
		machine + "    window: ten":                             `:6: window is "ten"; want a whole number`,
		machine:                                                 ":2: machines[0]: a machine needs at least one sensor",
		"triggers:\n  -\n":                                      "triggers[0]: a trigger needs",
		"providers: [{keepWarm: 0s}]":                           `:1: keepWarm is "0s"; want more than zero`,
		"triggers: {name: a}":                                   ":1: triggers must be a list",
		"broker: http://orion":                                  ":1: broker must be a set of keys",
		"broker: {url: [a]}":                                    ":1: url must be a single value",
		"broker: {url: orion}":                                  ":1: broker: the broker's URL must look like",
		"state: {redis: 'redis://r', tls: {caFile: ca.pem}}":    ":1: state: tls is set, but nothing would be encrypted",
		"state: {nodes: ['rediss://r'], tls: {caFile: ca.pem}}": ":1: state: storage node 1: the CA for Redis",
		"state: {redis: 'localhost:6379'}":                      ":1: state: the Redis URL must look like",
		"providers:\n  - {name: a, kind: faas, url: http://a}":  `:2: providers[0]: kind is "faas"`,
		"functions:\n  - {name: a, label: fastest}":             `:2: functions[0]: label is "fastest"`,
		"token: a\ntoken: b":                                    ":2: not valid YAML",
		"broker:\n\turl: x":                                     ":2: not valid YAML",
		"broker:\n  url:\u00a0http://a\n  tenant: b":            "line 2 has a no-break",
		"token: a\n---\ntoken: b":                               ":3: a second YAML document",
		"token: a\nbroker: {tenant: M\xfcnchen}":                ": line 2 is not UTF-8",
		"token: ${PIPIT_TEST_UNSET}":                            ":1: token needs the environment variable PIPIT_TEST_UNSET",
		"broker: *other":                                        ":1: no anchor comes before",
		"broker: &b {<<: *b}":                                   "merges itself",
		"just some words":                                       ":1: the file must be a set of keys",
		"token: hunter2\nbroker: {url: 'http://a:hunter2@b':}}": "not valid YAML",
	} {
		_, err := load(t, text, all...)
		if testkit.WantError(t, err, want); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("a secret is in %q", err)
		}
	}
}

func TestVariablesStayText(t *testing.T) {
	t.Setenv("PIPIT_TOKEN", "fallback\n")
	t.Setenv("TRICKY", "a\", x: ${TRICKY} #")
	got, err := load(t, "functions:\n  - name: f\n    settings:\n      a: ${TRICKY}\n      b: $${HOME} $5\n      c: 007\n      d: 1.10\n", all...)
	if err != nil {
		t.Fatal(err)
	}
	want := map[string]string{"a": "a\", x: ${TRICKY} #", "b": "${HOME} $5", "c": "007", "d": "1.10"}
	if diff := cmp.Diff(want, got.Functions[0].Settings); diff != "" || got.Token != "fallback" {
		t.Errorf("token %q\n%s", got.Token, diff)
	}
}

func TestOtherCommandsSectionsAreLeftAlone(t *testing.T) {
	got, err := load(t, "state:\n  redis: ${PIPIT_TEST_UNSET}\nproxy: {url: 'http://p'}", "proxy")
	if err != nil || got.Proxy.URL != "http://p" {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := load(t, "# nothing yet\n", all...); err != nil {
		t.Errorf("an empty file: %v", err)
	}
}

func TestASecretWithoutItsQuotesIsNeitherShownNorDropped(t *testing.T) {
	for _, text := range []string{"broker: {auth: {token: ab,s3cret}}", "broker: {auth: {headers: {key=s3cret, a: b}}}", "token: !s3cret\n", "token: !s3cret"} {
		if _, err := config.Parse("pipit.yaml", text, "broker"); err == nil || !strings.HasSuffix(err.Error(), "in quotes") || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}
