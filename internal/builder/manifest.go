package builder

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/pipit-fn/pipit/internal/folder"
	"github.com/pipit-fn/pipit/internal/scaffold"
	"github.com/pipit-fn/pipit/internal/textfile"
	"github.com/pipit-fn/pipit/runtime/host"
)

// language is our OpenFaaS template's name.
const language = "pipit-go"

// nuclioManifest and stackManifest are the keys that packing depends on. The rest is the platform's to judge.
type nuclioManifest struct {
	Metadata struct{ Name string }
	Spec     struct{ Runtime, Handler string }
}

type stackManifest struct {
	Functions map[string]struct {
		Lang, Handler    string
		EnvironmentFiles []string `yaml:"environment_file"`
	}
}

// manifestPath also knows the ending .yml.
func (f *Function) manifestPath(name string) string {
	path := filepath.Join(f.Dir, name)
	if _, err := os.Stat(path); err != nil {
		return strings.TrimSuffix(path, ".yaml") + ".yml"
	}
	return path
}

// readManifest decodes one of the function's own. Its error is [fs.ErrNotExist] if there is none.
func readManifest[T any](f *Function, name string) (folder.File, T, error) {
	var manifest T
	path := f.manifestPath(name)
	file, err := readText(path)
	if err != nil {
		return file, manifest, err
	}
	if _, err := textfile.ParseYAML(path, string(file.Data)); err != nil { // which bounds the nesting
		return file, manifest, err
	}
	if err := yaml.Unmarshal(file.Data, &manifest); err != nil {
		return file, manifest, textfile.YAMLError(path, string(file.Data), err)
	}
	return file, manifest, nil
}

// readText keeps a file private if it is, as it may hold secrets.
func readText(path string) (folder.File, error) {
	text, err := textfile.Read(path)
	if err != nil {
		return folder.File{}, err
	}
	info, err := os.Stat(path)
	return folder.File{Data: []byte(text), Private: err != nil || info.Mode()&0o004 == 0}, err
}

// Name is the one that the function is deployed under: its manifests', or else its folder's.
func (f *Function) Name() string {
	if f.prebuilt != "" {
		return f.prebuilt
	}
	if _, m, _ := readManifest[nuclioManifest](f, scaffold.NuclioManifest); m.Metadata.Name != "" {
		return m.Metadata.Name
	}
	if _, m, _ := readManifest[stackManifest](f, scaffold.OpenFaaSManifest); len(m.Functions) == 1 {
		return slices.Collect(maps.Keys(m.Functions))[0]
	}
	return filepath.Base(f.Dir)
}

// defaultManifest stands in for one that the function lacks.
func (f *Function) defaultManifest(name string) (folder.Files, error) {
	if err := host.CheckName(f.Name()); err != nil {
		return nil, fmt.Errorf("%w; rename the folder, or give it a %s", err, name)
	}
	return folder.Files{name: scaffold.Render("new/"+name, scaffold.Values{Name: f.Name()})}, nil
}

func (f *Function) nuclioManifest() (folder.Files, error) {
	const name = scaffold.NuclioManifest
	if f.prebuilt != "" {
		return folder.Files{name: {Data: scaffold.Own("nuclio/" + f.prebuilt + "/" + name)}}, nil
	}
	file, m, err := readManifest[nuclioManifest](f, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f.defaultManifest(name)
	case err != nil:
		return nil, err
	case m.Spec.Runtime != "golang" || m.Spec.Handler != "main:Handler":
		return nil, fmt.Errorf(`%s: spec.runtime is %q and spec.handler %q; the shim needs "golang" and "main:Handler"`, f.manifestPath(name), m.Spec.Runtime, m.Spec.Handler)
	case m.Metadata.Name != "" && host.CheckName(m.Metadata.Name) != nil:
		return nil, fmt.Errorf("%s: %w", f.manifestPath(name), host.CheckName(m.Metadata.Name))
	}
	return folder.Files{name: file}, nil
}

// stackManifest returns stack.yaml, and the files that it names.
func (f *Function) stackManifest() (folder.Files, error) {
	const name = scaffold.OpenFaaSManifest
	if f.prebuilt != "" {
		return folder.Files{name: {Data: scaffold.Own("templates/stacks/" + f.prebuilt + ".yaml")}}, nil
	}
	path := f.manifestPath(name)
	file, m, err := readManifest[stackManifest](f, name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return f.defaultManifest(name)
	case err != nil:
		return nil, err
	case len(m.Functions) == 0:
		return nil, fmt.Errorf("%s lists nothing under functions", path)
	}
	files := folder.Files{name: file}
	for function, s := range m.Functions {
		if s.Lang != language || s.Handler == "" || filepath.Clean(s.Handler) != "." {
			return nil, fmt.Errorf(`%s: %s has lang %q and handler %q; in a function's own folder they must be %q and "."`, path, function, s.Lang, s.Handler, language)
		}
		for _, other := range s.EnvironmentFiles {
			if filepath.IsAbs(other) {
				continue
			}
			if !filepath.IsLocal(other) {
				return nil, fmt.Errorf("%s: the environment_file %s is outside the function's folder; move it in, or give its absolute path", path, other)
			}
			settings, err := readText(filepath.Join(f.Dir, other))
			if err != nil {
				return nil, fmt.Errorf("%s: environment_file: %w", path, err)
			}
			files[filepath.ToSlash(filepath.Clean(other))] = settings
		}
	}
	return files, nil
}

// staticPath finds a path into the static folder in a manifest, or else passes over a comment.
var staticPath = regexp.MustCompile(`#.*|[\s"']((?:\./)?` + staticDir + `/[^\s"',}]+)`)

// manifestNotes says what is doubtful about the manifest that now stands in out.
func (f *Function) manifestNotes(out, name string, payload folder.Files) (notes []string) {
	written := filepath.Join(out, name)
	if _, err := os.Stat(f.manifestPath(name)); err != nil && f.prebuilt == "" {
		notes = append(notes, fmt.Sprintf("the function's folder has no %s, so %s starts out with no broker, Redis or settings", name, written))
	}
	text, _ := textfile.Read(written)
	for _, match := range staticPath.FindAllStringSubmatch(text, -1) {
		wanted := filepath.ToSlash(filepath.Clean(match[1])) + "/"
		if match[1] != "" && !slices.ContainsFunc(slices.Collect(maps.Keys(payload)), func(file string) bool { return strings.HasPrefix(file+"/", wanted) }) {
			notes = append(notes, fmt.Sprintf("%s names %s, which this build does not have; add it with --include", written, match[1]))
		}
	}
	return notes
}
