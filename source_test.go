package pipit_test

import (
	"io/fs"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit"
	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestTheSourceHasAllThatPrebuiltFunctionsImport(t *testing.T) {
	ours := 0
	for path := range strings.FieldsSeq(testkit.Exec(t, ".", "go", "list", "-deps", "./functions/...", "./nuclio/...", "./scheduler-proxy/function")) {
		if dir, isOurs := strings.CutPrefix(path, pipit.Module+"/"); isOurs {
			ours++
			if _, err := fs.Stat(pipit.Source(), dir); err != nil {
				t.Errorf("source.go must embed %s", dir)
			}
		}
	}
	if ours == 0 {
		t.Error("no package was listed")
	}
}
