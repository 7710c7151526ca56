package main

import (
	"fmt"
	"go/types"
	"strings"

	"github.com/pipit-fn/pipit"
)

// lister makes a line of each thing in a package that a program can depend on. A compatible
// change only adds lines, so an interface's methods share one, and parameters have no names.
type lister struct {
	*types.Package
	lines []string
}

func features(p *types.Package) []string {
	l := &lister{Package: p}
	for _, name := range p.Scope().Names() {
		if o := p.Scope().Lookup(name); o.Exported() {
			l.object(o)
		}
	}
	return l.lines
}

func (l *lister) add(format string, args ...any) {
	l.lines = append(l.lines, strings.TrimPrefix(l.Path(), pipit.Module+"/")+": "+fmt.Sprintf(format, args...))
}

func (l *lister) object(o types.Object) {
	switch o := o.(type) {
	case *types.Const:
		l.add("const %s %s", o.Name(), l.text(o.Type()))
	case *types.Var:
		l.add("var %s %s", o.Name(), l.text(o.Type()))
	case *types.Func:
		l.add("func %s%s", o.Name(), l.signature(o.Signature()))
	case *types.TypeName:
		l.declaration(o.Name(), types.Unalias(o.Type()))
	}
}

// declaration also lists the members of a type that an alias brings in from an internal package.
func (l *lister) declaration(name string, t types.Type) {
	switch under := t.Underlying().(type) {
	case *types.Struct:
		l.add("type %s struct", name)
		if types.Comparable(t) {
			l.add("type %s is comparable", name)
		}
		for field := range under.Fields() {
			if field.Exported() {
				l.add("field %s.%s %s", name, field.Name(), l.text(field.Type()))
			}
		}
	case *types.Interface:
		var methods []string
		for m := range under.Methods() {
			methods = append(methods, m.Name()+l.signature(m.Signature()))
		}
		l.add("type %s interface{%s}", name, strings.Join(methods, "; "))
	default:
		l.add("type %s %s", name, l.text(under))
	}
	for receiver, of := range map[string]types.Type{name: t, "*" + name: types.NewPointer(t)} {
		for m := range types.NewMethodSet(of).Methods() {
			if m.Obj().Exported() && !types.IsInterface(t) {
				l.add("method (%s) %s%s", receiver, m.Obj().Name(), l.signature(m.Type().(*types.Signature)))
			}
		}
	}
}

func (l *lister) text(t types.Type) string {
	if s, ok := t.(*types.Signature); ok {
		return "func" + l.signature(s)
	}
	return types.TypeString(t, func(p *types.Package) string {
		if p == l.Package {
			return ""
		}
		return p.Name()
	})
}

func (l *lister) signature(s *types.Signature) string {
	var generic, in, out []string
	for p := range s.TypeParams().TypeParams() {
		generic = append(generic, p.Obj().Name()+" "+l.text(p.Constraint()))
	}
	for v := range s.Params().Variables() {
		in = append(in, l.text(v.Type()))
	}
	if s.Variadic() {
		in[len(in)-1] = "..." + strings.TrimPrefix(in[len(in)-1], "[]")
	}
	for v := range s.Results().Variables() {
		out = append(out, l.text(v.Type()))
	}
	text := "(" + strings.Join(in, ", ") + ")"
	if len(generic) > 0 {
		text = "[" + strings.Join(generic, ", ") + "]" + text
	}
	if len(out) > 0 {
		text += " (" + strings.Join(out, ", ") + ")"
	}
	return text
}
