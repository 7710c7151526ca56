package builder

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/pipit-fn/pipit"
	"github.com/pipit-fn/pipit/internal/folder"
	"github.com/pipit-fn/pipit/internal/scaffold"
	"github.com/pipit-fn/pipit/internal/textfile"
)

// The platforms.
const (
	Nuclio   = "nuclio"
	OpenFaaS = "openfaas"
)

const (
	executable = "function"
	// staticDir is the folder of files that go with a function, in its working directory.
	staticDir = "static"
	shimDir   = "nuclio/internal/shim"
)

// Package says what to make of a function.
type Package struct {
	Platform string
	Target
	// Include names files and folders to add to static.
	Include []string
	Out     string
	// Force overwrites what has been edited in Out.
	Force bool
	// Compiling, if set, is called before the one slow part.
	Compiling func()
}

// Pack writes a folder for nuctl deploy --path, or for faas-cli up. It returns notes for the user.
func (f *Function) Pack(ctx context.Context, p Package) (notes []string, err error) {
	name, manifest, wrap := scaffold.NuclioManifest, f.nuclioManifest, inShim
	if p.Platform == OpenFaaS {
		name, manifest, wrap = scaffold.OpenFaaSManifest, f.stackManifest, inTemplate
	}
	if err := f.check(p); err != nil {
		return nil, err
	}
	files, err := manifest()
	if err != nil {
		return nil, err
	}
	payload, err := f.static(p.Include)
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "pipit-build-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if p.Compiling != nil {
		p.Compiling()
	}
	if notes, err = f.Compile(ctx, p.Target, filepath.Join(scratch, executable)); err != nil {
		return nil, err
	}
	binary, err := os.ReadFile(filepath.Join(scratch, executable))
	if err != nil {
		return nil, err
	}
	payload[executable] = folder.File{Data: binary, Executable: true}
	wrapped, err := wrap(payload, scaffold.Values{Name: f.Name(), Arch: p.Arch})
	if err != nil {
		return nil, err
	}
	maps.Copy(files, wrapped)
	files[".gitignore"] = folder.File{Data: []byte("/build/\n/" + executable + "\n/payload.zip\n")}
	synced, err := files.Sync(p.Out, p.Force)
	if err != nil {
		return nil, err
	}
	return slices.Concat(notes, synced, f.manifestNotes(p.Out, name, payload)), nil
}

// DefaultOut returns a folder in which go build ./... does not take the shim for a package.
func DefaultOut(dir, name, platform string) string {
	text, _ := textfile.Read(filepath.Join(dir, "go.mod"))
	mod, err := modfile.Parse("go.mod", []byte(text), nil)
	if err == nil && slices.ContainsFunc(mod.Ignore, func(i *modfile.Ignore) bool { return path.Clean(i.Path) == "build" }) {
		return filepath.Join(dir, "build", platform)
	}
	return filepath.Join("_build", filepath.Base(name)+"-"+platform)
}

func (f *Function) check(p Package) error {
	switch {
	case p.Platform != Nuclio && p.Platform != OpenFaaS:
		return fmt.Errorf("--platform is %q; want %s or %s", p.Platform, Nuclio, OpenFaaS)
	case !slices.Contains(Archs, p.Arch):
		return fmt.Errorf("--arch is %q; want %s", p.Arch, strings.Join(Archs, " or "))
	case slices.Contains(p.Tags, "onnxruntime"):
		return errors.New("--tags onnxruntime needs a shared library, which the static binary of pipit build cannot load; " +
			"build an image of your own, as docs/onnx.md shows")
	}
	present, err := os.ReadDir(p.Out)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("--out: %w", err)
	}
	has := func(name string) bool {
		return slices.ContainsFunc(present, func(e os.DirEntry) bool { return e.Name() == name })
	}
	if has("go.mod") || folder.Same(p.Out, f.Dir) {
		return fmt.Errorf("--out is %s, which has a go.mod or the function's source; name a folder of its own", p.Out)
	}
	if len(present) > 0 && !has(folder.Ledger) && !p.Force {
		return fmt.Errorf("--out is %s, which is not empty and was not written by pipit build; name another, or pass --force", p.Out)
	}
	for _, source := range append([]string{filepath.Join(f.Dir, staticDir)}, p.Include...) {
		if within(source, p.Out) {
			return fmt.Errorf("--out is inside %s, so each build would hold the one before; name another", source)
		}
	}
	return nil
}

func within(dir, path string) bool {
	for path, _ = filepath.Abs(path); !folder.Same(dir, path); path = filepath.Dir(path) {
		if path == filepath.Dir(path) {
			return false
		}
	}
	return true
}

// static reads the files that go with the function.
func (f *Function) static(include []string) (folder.Files, error) {
	files := folder.Files{}
	if _, err := os.Lstat(filepath.Join(f.Dir, staticDir)); err == nil {
		if err := files.Add(os.DirFS(f.Dir), staticDir, "", nil); err != nil {
			return nil, err
		}
	}
	for _, given := range withWeights(include) {
		more := folder.Files{}
		absolute, err := filepath.Abs(given)
		if err == nil {
			err = more.Add(os.DirFS(filepath.Dir(absolute)), filepath.Base(absolute), staticDir, nil)
		}
		if err != nil {
			return nil, fmt.Errorf("--include %s: %w", given, err)
		}
		for name, file := range more {
			if _, taken := files[name]; taken {
				return nil, fmt.Errorf("--include %s: there is already a %s", given, name)
			}
			files[name] = file
		}
	}
	return files, nil
}

// withWeights adds the file in which PyTorch leaves a model's weights, beside each model that has one.
func withWeights(include []string) []string {
	all := slices.Clone(include)
	for _, given := range include {
		weights := filepath.Clean(given) + ".data"
		named := slices.ContainsFunc(include, func(other string) bool { return filepath.Base(other) == filepath.Base(weights) })
		if _, err := os.Stat(weights); err == nil && !named && strings.EqualFold(filepath.Ext(given), ".onnx") {
			all = append(all, weights)
		}
	}
	return all
}

// inShim puts the payload in an archive, where neither go mod tidy nor go:embed has a say in what it holds.
func inShim(payload folder.Files, values scaffold.Values) (folder.Files, error) {
	packed, err := payload.Zip(zip.Store) // inflating would slow each start
	if err != nil {
		return nil, err
	}
	files := folder.Files{"payload.zip": {Data: packed}, "plugin.go": scaffold.Render("packaged/plugin.go", values)}
	// One package, as it cannot know the name of the module that it will be built in.
	clause, imported := regexp.MustCompile(`(?m)^package \w+$`), regexp.MustCompile(`\n\t\. ".*/runtime/host/frames".*\n`)
	sources, err := fs.Glob(pipit.Source(), shimDir+"/*.go")
	for _, name := range append(sources, "runtime/host/frames/frames.go") {
		if scaffold.IsSource(name) {
			files[path.Base(name)] = folder.File{Data: clause.ReplaceAll(imported.ReplaceAll(scaffold.Own(name), nil), []byte("package main"))}
		}
	}
	return files, err
}

// inTemplate gives the payload a template of its own, so that faas-cli pulls none.
func inTemplate(payload folder.Files, values scaffold.Values) (folder.Files, error) {
	const template = "template/" + language
	payload[template+"/Dockerfile"] = scaffold.Render("packaged/Dockerfile", values)
	payload[template+"/template.yml"] = folder.File{Data: []byte("language: " + language + "\nfprocess: ./" + executable + "\n")}
	return payload, nil
}
