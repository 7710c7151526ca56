// Package folder writes files, and folders that are written again and again,
// without losing what people have put in them.
package folder

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
)

// Files are a folder's contents, by their paths with slashes.
type Files map[string]File

// File is one of them.
type File struct {
	Data       []byte
	Executable bool
	// Private keeps it from other users.
	Private bool
}

func (f File) mode() fs.FileMode {
	if f.Executable {
		return 0o755
	} else if f.Private {
		return 0o600
	}
	return 0o644
}

// Add adds the files under root that keep accepts, or all if it is nil, at prefix.
// It follows symbolic links.
func (f Files) Add(from fs.FS, root, prefix string, keep func(name string) bool) error {
	return fs.WalkDir(from, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || keep != nil && !keep(name) {
			return err
		}
		info, err := fs.Stat(from, name)
		switch {
		case err != nil:
			return err
		case info.IsDir() && !leadsBack(from, name, info):
			return f.Add(from, name, prefix, keep)
		case !info.Mode().IsRegular():
			return fmt.Errorf("%s is not a file, or is a link to a folder above it", name)
		}
		data, err := fs.ReadFile(from, name)
		f[path.Join(prefix, name)] = File{Data: data, Executable: info.Mode()&0o100 != 0}
		return err
	})
}

// leadsBack reports whether target is one of the folders on the way to name.
func leadsBack(from fs.FS, name string, target fs.FileInfo) bool {
	for name != "." {
		name = path.Dir(name)
		if above, err := fs.Stat(from, name); err == nil && os.SameFile(above, target) {
			return true
		}
	}
	return false
}

// Write writes the files into dir, which it makes if need be.
func (f Files) Write(dir string) error {
	for name, file := range f {
		if err := file.write(filepath.Join(dir, name)); err != nil {
			return err
		}
	}
	return nil
}

func (f File) write(path string) error {
	if info, err := os.Stat(path); err == nil {
		f.Private = f.Private || info.Mode()&0o004 == 0 // someone has made it so
		if data, err := os.ReadFile(path); err == nil && info.Mode() == f.mode() && bytes.Equal(data, f.Data) {
			return nil
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return replace(path, f.Data, f.mode())
}
