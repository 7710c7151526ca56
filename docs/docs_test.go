// Package docs_test keeps the manual true to the code.
package docs_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/modfile"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func pages() []string {
	found, _ := filepath.Glob("*.md")
	return append(found, "../README.md")
}

// blocks returns a page's fenced blocks in a language, of which it must have some.
func blocks(t *testing.T, path, language string) (found []string) {
	t.Helper()
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(read(t, path), -1) {
		found = append(found, match[1])
	}
	if len(found) == 0 {
		t.Fatalf("%s has no %s block", path, language)
	}
	return found
}

func TestTheReadmesCodeIsTheExamples(t *testing.T) {
	example := read(t, "../examples/overheat/main.go") + read(t, "../examples/overheat/main_test.go")
	for _, code := range blocks(t, "../README.md", "go") {
		if !strings.Contains(example, code) {
			t.Errorf("examples/overheat lacks:\n%s", code)
		}
	}
}

func TestTheWindowIsOne(t *testing.T) {
	var w ngsild.Window
	if err := json.Unmarshal([]byte(blocks(t, "formats.md", "json")[0]), &w); err != nil || w.Last().Value != 922.9 {
		t.Errorf("got %+v, %v", w, err)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	for _, page := range pages() {
		prose := regexp.MustCompile("(?s)```.*?```").ReplaceAllString(read(t, page), "")
		for _, link := range regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(prose, -1) {
			target := page
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			text := strings.ToLower(strings.NewReplacer(" ", "-", ",", "", "'", "").Replace(read(t, target)))
			if link[2] != "" && !strings.Contains(text, "#-"+link[2]+"\n") {
				t.Errorf("%s: %s has no heading %s", page, target, link[2])
			}
		}
	}
}

func TestEveryDependencyHasItsReason(t *testing.T) {
	module, err := modfile.Parse("go.mod", []byte(read(t, "../go.mod")), nil)
	if err != nil {
		t.Fatal(err)
	}
	unexplained := slices.DeleteFunc(module.Require, func(r *modfile.Require) bool { return r.Indirect })
	for _, row := range regexp.MustCompile("`([a-z.]+\\.[a-z]+/[^`]+)`").FindAllStringSubmatch(read(t, "dependencies.md"), -1) {
		before := len(unexplained)
		unexplained = slices.DeleteFunc(unexplained, func(r *modfile.Require) bool { return strings.HasPrefix(r.Mod.Path+"/", row[1]+"/") })
		if len(unexplained) == before {
			t.Errorf("go.mod no longer needs %s", row[1])
		}
	}
	for _, r := range unexplained {
		t.Errorf("dependencies.md lacks %s", r.Mod.Path)
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	for _, page := range pages() {
		if page != "../README.md" && !strings.Contains(read(t, "../README.md"), "](docs/"+page+") |") {
			t.Errorf("its table lacks %s", page)
		}
	}
}
