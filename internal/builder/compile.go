package builder

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/pipit-fn/pipit"
	"github.com/pipit-fn/pipit/internal/folder"
	"github.com/pipit-fn/pipit/internal/scaffold"
)

// Target says how to compile. The zero value is for this machine, with Go's
// defaults, so that it shares its build cache with go test.
type Target struct {
	// Arch makes the binary a static one for Linux.
	Arch string
	CGO  bool
	Tags []string
}

// Archs are those that a function can be packed for.
var Archs = []string{"amd64", "arm64"}

// Settings returns the environment and the flags for go build.
func (t Target) Settings() (env, flags []string) {
	if t.Arch == "" {
		return []string{"GOOS=" + runtime.GOOS, "GOARCH=" + runtime.GOARCH}, nil
	}
	cgo, link := "0", "-s -w"
	if t.CGO {
		cgo, link = "1", link+" -linkmode=external -extldflags=-static"
	}
	// The image has no C library and no time zones.
	tags := strings.Join(append([]string{"netgo", "osusergo", "timetzdata"}, t.Tags...), ",")
	return []string{"GOOS=linux", "GOARCH=" + t.Arch, "CGO_ENABLED=" + cgo}, []string{"-trimpath", "-tags=" + tags, "-ldflags=" + link}
}

// mainPackage is where a package that is not a program gets one, in an overlay.
// It is inside that package's folder, so that it can import an internal one.
const mainPackage = "pipit_main"

const mainSource = `package main

import (
	function %q
	"` + pipit.Module + `/runtime/httpfaas"
)

func main() { httpfaas.Main(function.Function) }
`

// Compile writes the function's executable to out. It returns notes for its author.
func (f *Function) Compile(ctx context.Context, target Target, out string) (notes []string, err error) {
	env, flags := target.Settings()
	flags = append(flags, "-buildvcs=false")
	own, err := f.describe(ctx, env, slices.Clip(flags)...)
	if err != nil {
		return nil, err
	}
	program := "."
	if own.Name != "main" && own.Name != "" {
		overlay, err := f.writeOverlay(own.ImportPath)
		if err != nil {
			return nil, err
		}
		defer func() { _ = os.RemoveAll(filepath.Dir(overlay)) }()
		program, flags = "./"+mainPackage, append(flags, "-overlay="+overlay)
	}
	if _, err := Go(ctx, f.Dir, f.env(env...), slices.Concat([]string{"build"}, flags, []string{"-o", out, program})...); err != nil {
		return nil, explain(err, target)
	}

	imports, err := list(ctx, f.Dir, f.env(append(env, "CGO_ENABLED=1")...), append(flags, "-deps", program)...)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(imports, func(p goPackage) bool { return p.ImportPath == pipit.Module+"/runtime/host/workload" }) {
		return nil, fmt.Errorf("the program in %s serves no function; its main must call httpfaas.Main", f.Dir)
	}
	for _, p := range imports {
		if target.Arch != "" && !target.CGO && !p.Standard && len(p.CgoFiles) > 0 {
			notes = append(notes, p.ImportPath+" has C code, which was left out; if it needs that, pass --cgo")
		}
	}
	if scaffold.Outdated(own.Module.Dir) {
		notes = append(notes, "the function's copy of the runtime is from another version of pipit; pipit update refreshes it")
	}
	return notes, nil
}

func (f *Function) writeOverlay(importPath string) (string, error) {
	dir, err := os.MkdirTemp("", "pipit-main-")
	if err != nil {
		return "", err
	}
	overlay, _ := json.Marshal(map[string]map[string]string{ // strings always encode
		"Replace": {filepath.Join(f.Dir, mainPackage, "main.go"): filepath.Join(dir, "main.go")},
	})
	files := folder.Files{"main.go": {Data: fmt.Appendf(nil, mainSource, importPath)}, "overlay.json": {Data: overlay}}
	if err := files.Write(dir); err != nil {
		return "", errors.Join(err, os.RemoveAll(dir))
	}
	return filepath.Join(dir, "overlay.json"), nil
}

// WorkspaceHint says how functions, each with its own runtime, join a go.work.
const WorkspaceHint = "in a Go workspace, run go work use DIR for each function, and choose one copy of the runtime: " +
	"go work edit -replace " + pipit.Module + "=./DIR/" + scaffold.RuntimeDir

// explain adds the way out to the compiler's words, where we know it.
func explain(err error, target Target) error {
	var hint string
	switch text := err.Error(); {
	case strings.Contains(text, "function.Function"):
		hint = "the package must export a variable named Function, made by package faas, or be a program that calls httpfaas.Main"
	case strings.Contains(text, "build constraints exclude all Go files") && target.Arch != "" && !target.CGO:
		hint = "if that package is written in C, pass --cgo"
	case strings.Contains(text, "runtime/cgo") && target.CGO:
		hint = "set CC to a C compiler for linux/" + target.Arch
	case strings.Contains(text, "go.work"), strings.Contains(text, "go work "):
		hint = WorkspaceHint
	case strings.Contains(text, "package "+pipit.Module), strings.Contains(text, pipit.Module+"@"):
		hint = "pipit update gives the module its copy of the runtime"
	default:
		return err
	}
	return fmt.Errorf("%w\n%s", err, hint)
}
