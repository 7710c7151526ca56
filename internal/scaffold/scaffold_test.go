package scaffold_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit"
	"github.com/pipit-fn/pipit/internal/folder"
	"github.com/pipit-fn/pipit/internal/scaffold"
	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestEachKindPassesItsTest(t *testing.T) {
	t.Setenv("GOPROXY", "off") // our own tests have fetched all but Pipit
	for kind, name := range map[string]string{"json": "log", "entity": "pump-health", "step": "null", "bundle": strings.Repeat("b", 63)} {
		dir := filepath.Join(t.TempDir(), "a b", name)
		if _, err := scaffold.New(dir, kind); err != nil {
			t.Fatal(err)
		}
		if got := testkit.Exec(t, dir, "go", "test", "./..."); !strings.HasPrefix(got, "ok  \tfunction/"+name) || strings.Count(got, "\n") != 1 {
			t.Errorf("%s: %s", kind, got)
		}
		if !strings.Contains(testkit.Read(t, dir, "handler.go"), `"`+name+`"`) {
			t.Errorf("%s: the handler does not have the function's name", kind)
		}
	}
}

func TestTheStartersModulesAreTheRuntimes(t *testing.T) {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}{{end}}{{end}}"
	imported := testkit.Exec(t, "../..", "go", "list", "-deps", "-f", format, "./runtime/...", "./nuclio/...")
	var want []string
	for _, line := range slices.Compact(slices.Sorted(strings.Lines(imported))) {
		want = append(want, "\t"+strings.TrimSpace(line)+" // indirect\n")
	}
	if block := "require (\n" + strings.Join(want, "") + ")"; !strings.Contains(testkit.Read(t, "../../templates/new/go.mod.txt"), block) {
		t.Errorf("templates/new/go.mod.txt must have:\n%s", block)
	}
}

func TestNewRefuses(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, "taken/handler.go", "mine", "file", "mine")
	for _, c := range []struct{ name, kind, cause string }{
		{"taken", "json", "exists and is not empty"},
		{"file", "json", "cannot be used as a folder"},
		{"Pump_1", "json", "cannot name a function"},
		{"pump", "jsno", "want json, entity, step, bundle"},
		{"take-mean", "bundle", "has a use for the name"},
		{"rename-me", "json", "has a use for the name"},
	} {
		_, err := scaffold.New(filepath.Join(dir, c.name), c.kind)
		testkit.WantError(t, err, c.cause)
	}
	if testkit.Read(t, dir, "taken/handler.go") != "mine" {
		t.Error("a file was overwritten")
	}
}

func TestUpdateRaisesRequirementsAndLowersNone(t *testing.T) {
	dir := t.TempDir()
	_, err := scaffold.Update(dir, false)
	testkit.WantError(t, err, "run go mod init there")
	testkit.Write(t, dir, "go.sum", "example.com/lib v1.0.0 h1:x\r\n", "go.mod", "\uFEFFmodule handler/function\r\n\r\ngo 1.18\r\n\r\n"+
		"require (\r\n\texample.com/lib v1.0.0 // ours\r\n\tgolang.org/x/sys v0.1.0\r\n\tgithub.com/google/uuid v1.99.0\r\n)\r\n")
	if _, err := scaffold.Update(dir, false); err != nil || scaffold.Outdated(dir) {
		t.Fatal(err)
	}
	mod := testkit.Read(t, dir, "go.mod")
	for _, want := range []string{"go 1.26", "example.com/lib v1.0.0 // ours", "uuid v1.99.0", "replace " + pipit.Module + " => ./third_party/pipit"} {
		if !strings.Contains(mod, want) || strings.Contains(mod, "sys v0.1.0") {
			t.Errorf("want %s and a newer x/sys in:\n%s", want, mod)
		}
	}
	if !strings.Contains(testkit.Read(t, dir, "go.sum"), "example.com/lib v1.0.0 h1:x\n") {
		t.Error("a checksum is gone")
	}
	if _, err := scaffold.Update(dir, false); err != nil || testkit.Read(t, dir, "go.mod") != mod {
		t.Errorf("a second update changed go.mod, or failed: %v", err)
	}

	// As an earlier release would have left it.
	copied := filepath.Join(dir, scaffold.RuntimeDir)
	if _, err := (folder.Files{"runtime/host/wire.go": {Data: []byte("old")}, "runtime/faas/gone.go": {}}).Sync(copied, false); err != nil || !scaffold.Outdated(dir) {
		t.Fatalf("not outdated: %v", err)
	}
	_, err = scaffold.Update(dir, false)
	if _, gone := os.Stat(filepath.Join(copied, "runtime/faas/gone.go")); err != nil || gone == nil ||
		testkit.Read(t, copied, "runtime/host/wire.go") != testkit.Read(t, "../../runtime/host/wire.go") {
		t.Errorf("the copy was not refreshed: %v", err)
	}
}
