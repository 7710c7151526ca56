package uapeer

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// ForTest runs a server until the end of a test, and shows its log if that has failed.
// If the server is not installed the test skips, but fails in CI.
func ForTest(t *testing.T, kind Kind, options Options) *Peer {
	t.Helper()
	if err := kind.installed(); err != nil && os.Getenv("PIPIT_TEST_REQUIRE_PROGRAMS") == "" {
		t.Skip(err)
	}
	return run(t, kind, testkit.FreeAddress(t), t.TempDir(), options)
}

// Restart kills the server and starts another in its place.
func (p *Peer) Restart(t *testing.T, kind Kind, options Options) *Peer {
	t.Helper()
	p.Kill()
	return run(t, kind, p.Address, p.Dir, options)
}

func run(t *testing.T, kind Kind, address, dir string, options Options) *Peer {
	t.Helper()
	log := new(testkit.Buffer)
	p, err := start(kind, address, dir, options, log)
	if err != nil {
		t.Fatalf("%v\n%s", err, log)
	}
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			t.Logf("%s wrote:\n%s", kind, log)
		}
	})
	return p
}

// Shows reports whether a sample is good, and exactly one of a [Variable]'s values.
func Shows(sample ngsild.Sample, want json.RawMessage) bool {
	var compact bytes.Buffer
	if sample.JSON != "" {
		return json.Compact(&compact, want) == nil && sample.JSON == compact.String() && sample.Quality.Good()
	}
	var number float64
	err := json.Unmarshal([]byte(strings.NewReplacer("true", "1", "false", "0").Replace(string(want))), &number)
	return err == nil && sample.Usable() && sample.Value == number && number <= 1<<53 && number >= -1<<53
}
