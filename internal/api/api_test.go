package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"strings"
	"testing"
)

func TestTheReleasedAPIStillHolds(t *testing.T) {
	released, current, err := both("../..")
	if err == nil {
		err = broken(released, current)
	}
	if err != nil {
		t.Fatal(err)
	}
	if added := without(current, released); len(added) > 0 {
		t.Errorf("these can never be taken back; if they are meant for users, run go run ./internal/api:\n%s", strings.Join(added, "\n"))
	}
}

func TestWhatBreaksAProgramIsNoticed(t *testing.T) {
	of := func(source string) []string {
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, "", "package p;"+source, 0)
		if err != nil {
			t.Fatal(err)
		}
		p, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
		if err != nil {
			t.Fatal(err)
		}
		return features(p)
	}
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F(a int) {}", "func F(b int) {}; func G() {}", false},
		{"type T struct{ A int }", "type T struct{ A, B int }", false},
		{"type T int; func (*T) M() {}", "type T int; func (T) M() {}", false},
		{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", true},
		{"func F(a int) {}", "func f(a int) {}", true},
		{"func F(a []int) {}", "func F(a ...int) {}", true},
		{"func F[T any](T) {}", "func F[T comparable](T) {}", true},
		{"type T struct{ A int }", "type T struct{ A int64 }", true},
		{"type T struct{ A int }", "type T struct{ A int; b []int }", true},
		{"type t struct{ A int }; type T = t", "type t struct{}; type T = t", true},
		{"type I interface{ M() }", "type I interface{ M(); N() }", true},
	} {
		if err := broken(of(c.before), of(c.after)); (err != nil) != c.breaks {
			t.Errorf("from %q to %q: %v", c.before, c.after, err)
		}
	}
}
