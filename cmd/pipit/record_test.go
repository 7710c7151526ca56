package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/recording"
	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestRecordMakesAFileToReplay(t *testing.T) {
	t.Parallel()
	config, out := file(t, "pipit.yaml", casterYAML(startDev(t).address("machine"))), filepath.Join(t.TempDir(), "normal.csv")
	c := start(t, "record", "real-1", "--config", config, "--out", out, "--json")
	testkit.Await(t, "rows on the disk", func() bool { text, _ := os.ReadFile(out); return strings.Count(string(text), "\n") > 20 })
	_ = c.interrupt()
	var summary recorded
	if err := json.Unmarshal([]byte(c.wait(0).stdout.String()), &summary); err != nil {
		t.Fatal(err)
	}
	read, err := recording.ReadFile(out, recording.Options{})
	if err != nil {
		t.Fatal(err)
	}
	if step, _ := read.Interval(); read.Rows() != summary.Rows || step != 50*time.Millisecond || strings.Join(read.Attributes(), " ") != "castingSpeed metalTemperature waterTemperature waterFlow" {
		t.Errorf("the summary is %+v, and the file has %d rows of %q, every %s", summary, read.Rows(), read.Attributes(), step)
	}
}

func TestRecordRefusesWithoutLeavingOrHarmingAFile(t *testing.T) {
	t.Parallel()
	config, old := file(t, "pipit.yaml", casterYAML(testkit.FreeAddress(t))), file(t, "old.csv", "kept")
	out := filepath.Join(t.TempDir(), "new.csv")
	for cause, args := range map[string][]string{
		"old.csv exists": {"--out", old},
		"gave no sample": {"--out", out, "--for", "50ms"},
		"--for is 0s":    {"--out", out, "--for", "0s"},
		"name one of the configured machines: urn:ngsi-ld:Caster:real-1": {"--out", out, "1"},
	} {
		if c := start(t, append([]string{"record", "--config", config}, args...)...).wait(1); !strings.Contains(c.stderr.String(), cause) {
			t.Errorf("%q: got %q, want %q", args, &c.stderr, cause)
		}
	}
	if _, err := os.Stat(out); err == nil || testkit.Read(t, old) != "kept" {
		t.Error("a file was left or changed")
	}
}
