// Command api adds the module's new exported names to api.txt, which lists all that has been
// released. It never takes one out, and fails if one is gone or has changed.
//
//	go run ./internal/api
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func main() {
	released, current, err := both(".")
	if err == nil {
		err = broken(released, current)
	}
	if err == nil {
		err = os.WriteFile("api.txt", []byte(strings.Join(current, "\n")+"\n"), 0o644)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "api:", err)
		os.Exit(1)
	}
}

func both(root string) (released, current []string, err error) {
	text, err := os.ReadFile(filepath.Join(root, "api.txt"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	packages, err := publicPackages(root)
	for _, p := range packages {
		current = append(current, features(p)...)
	}
	slices.Sort(current)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }), current, err
}

func broken(released, current []string) error {
	if gone := without(released, current); len(gone) > 0 {
		return fmt.Errorf("programs may use these, which are gone or changed:\n%s", strings.Join(gone, "\n"))
	}
	return nil
}

func without(all, some []string) []string {
	return slices.DeleteFunc(slices.Clone(all), func(line string) bool { return slices.Contains(some, line) })
}
