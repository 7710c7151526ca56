package main

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/pipit-fn/pipit"
)

// sources reads what reflection cannot tell of the module's types.
type sources struct {
	root     string
	packages map[string]map[string]*declared
	err      error
}

// declared has a struct's comments by field, or the constants of a type of text.
type declared struct {
	comments  map[string]string
	constants []string
}

func (s *sources) of(t reflect.Type) declared {
	dir, ours := strings.CutPrefix(t.PkgPath(), pipit.Module+"/")
	if s.packages == nil {
		s.packages = map[string]map[string]*declared{}
	}
	if ours && s.packages[dir] == nil {
		s.packages[dir] = s.read(dir)
	}
	return *cmp.Or(s.packages[dir][t.Name()], new(declared))
}

func (s *sources) read(dir string) map[string]*declared {
	types := map[string]*declared{}
	named := func(name string) *declared {
		types[name] = cmp.Or(types[name], &declared{comments: map[string]string{}})
		return types[name]
	}
	paths, _ := filepath.Glob(filepath.Join(s.root, dir, "*.go"))
	for _, path := range paths {
		if strings.HasSuffix(path, "_test.go") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
		if err != nil {
			s.err = err
			continue
		}
		for n := range ast.Preorder(file) {
			switch spec := n.(type) {
			case *ast.TypeSpec:
				if fields, ok := spec.Type.(*ast.StructType); ok {
					readComments(fields, named(spec.Name.Name).comments)
				}
			case *ast.ValueSpec:
				if name, typed := spec.Type.(*ast.Ident); typed {
					named(name.Name).constants = append(named(name.Name).constants, texts(spec.Values)...)
				}
			}
		}
	}
	return types
}

// readComments gives a field without a comment that of the one above, if it is named there.
func readComments(s *ast.StructType, comments map[string]string) {
	var above string
	for _, f := range s.Fields.List {
		if f.Doc != nil {
			above = strings.Join(strings.Fields(f.Doc.Text()), " ")
		}
		for _, name := range f.Names {
			if f.Doc != nil || regexp.MustCompile(`\b`+name.Name+`\b`).MatchString(above) {
				comments[name.Name] = above
			}
		}
	}
}

func texts(values []ast.Expr) (found []string) {
	for _, value := range values {
		if literal, ok := value.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			text, _ := strconv.Unquote(literal.Value) // the parser has checked it
			found = append(found, text)
		}
	}
	return found
}
