package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/pipit-fn/pipit"
)

// publicPackages loads those that another module can import. Templates are copied, not imported.
func publicPackages(root string) (public []*types.Package, err error) {
	list := exec.Command("go", "list", "-export", "-deps", "-f", "{{.ImportPath}}\t{{.Name}}\t{{.Export}}",
		".", "./runtime/...", "./nuclio/...", "./functions/...", "./gateway/...", "./broker-bridge/...", "./scheduler-proxy/...")
	list.Dir, list.Stderr = root, os.Stderr
	out, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("go list: %w", err)
	}
	exports := map[string]string{}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for line := range strings.Lines(string(out)) {
		fields := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		path := fields[0]
		if exports[path] = fields[2]; !strings.HasPrefix(path, pipit.Module) || fields[1] == "main" || slices.Contains(strings.Split(path, "/"), "internal") {
			continue
		}
		p, err := compiled.Import(path)
		if err != nil {
			return nil, err
		}
		public = append(public, p)
	}
	return public, nil
}
