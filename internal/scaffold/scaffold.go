// Package scaffold makes a function's folder, and keeps its copy of the runtime.
package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/template"

	"golang.org/x/mod/modfile"

	"github.com/pipit-fn/pipit"
	"github.com/pipit-fn/pipit/internal/folder"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
)

// Kinds are those of function that [New] makes.
var Kinds = []string{"json", "entity", "step", "bundle"}

// The files that describe a function to its platforms, and its sample input.
const (
	NuclioManifest   = "function.yaml"
	OpenFaaSManifest = "stack.yaml"
	SampleEvent      = "event.json"
)

// Values fill in a template.
type Values struct {
	Name, Arch string
	// Connected gives the function a broker and a Redis.
	Connected bool
}

// Render fills in templates/NAME.tmpl.
func Render(name string, values Values) folder.File {
	var out bytes.Buffer
	t := template.Must(template.ParseFS(pipit.Source(), "templates/"+name+".tmpl"))
	if err := t.Execute(&out, values); err != nil {
		panic(err) // the templates are ours, and tested
	}
	return folder.File{Data: out.Bytes()}
}

// Own returns a file that is known to be in [pipit.Source].
func Own(name string) []byte {
	data, err := fs.ReadFile(pipit.Source(), name)
	if err != nil {
		panic(err)
	}
	return data
}

// New makes a function in dir, and returns its name, which is the folder's. It needs neither Go nor a network.
func New(dir, kind string) (name string, err error) {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	name = filepath.Base(absolute)
	if err := host.CheckName(name); err != nil {
		return "", err
	}
	if !slices.Contains(Kinds, kind) {
		return "", fmt.Errorf("--kind is %q; want %s", kind, strings.Join(Kinds, ", "))
	}
	files, err := starter(name, kind)
	if err != nil {
		return "", err
	}
	present, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s exists and cannot be used as a folder: %w", dir, err)
	}
	for _, entry := range present {
		if entry.Name() != ".git" {
			return "", fmt.Errorf("%s exists and is not empty; choose another name", dir)
		}
	}
	if err := files.Write(dir); err != nil {
		return "", err
	}
	_, err = Update(dir, false)
	return name, err
}

func starter(name, kind string) (folder.Files, error) {
	values := Values{Name: name, Connected: kind != "json"}
	files := folder.Files{
		NuclioManifest:   Render("new/"+NuclioManifest, values),
		OpenFaaSManifest: Render("new/"+OpenFaaSManifest, values),
		".gitignore":     {Data: []byte("/build/\n/template/pipit-go/\n# What go build writes, but not a package of that name.\n/" + name + "\n!/" + name + "/\n")},
	}
	for _, file := range []string{"handler.go", "handler_test.go", SampleEvent} {
		text := Own(path.Join("templates/new", kind, file))
		if bytes.Contains(text, []byte(`"`+name+`", `)) {
			return nil, fmt.Errorf("this starter has a use for the name %s; choose another", name)
		}
		files[file] = folder.File{Data: bytes.ReplaceAll(text, []byte(faasenv.Placeholder), []byte(name))}
	}
	mod, err := modfile.Parse("go.mod", Own(starterMod), nil)
	if err != nil {
		return nil, err
	}
	// Not the bare name, which could be that of a standard package, such as log.
	if err := mod.AddModuleStmt("function/" + name); err != nil {
		return nil, err
	}
	data, err := mod.Format()
	files["go.mod"] = folder.File{Data: data}
	return files, err
}
