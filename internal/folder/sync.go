package folder

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Ledger is the file in which Sync notes what it wrote.
const Ledger = ".pipit-files.json"

const ledgerVersion = 1

type ledger struct {
	Version int `json:"version"`
	// Files has the digest of each as it was written.
	Files map[string]string `json:"files"`
}

// Sync brings dir up to date with f, and removes what an earlier Sync wrote and f
// lacks. It leaves other files alone. A file that someone has edited is kept, with
// a note for the user, as long as f has no change for it. If f has one, nothing
// is written and that is an error. With force, edits are overwritten.
func (f Files) Sync(dir string, force bool) (notes []string, err error) {
	before, unread := readLedger(dir)
	if unread != nil && !force {
		return nil, unread
	}
	after := ledger{Version: ledgerVersion, Files: map[string]string{}}
	for name, file := range f {
		after.Files[name] = digest(file.Data)
	}
	names := slices.AppendSeq(slices.Collect(maps.Keys(before)), maps.Keys(f))
	slices.Sort(names)
	var kept, conflicts []string
	for _, name := range slices.Compact(names) {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		data, err := os.ReadFile(path)
		switch now := digest(data); {
		case err != nil:
			return nil, err
		case now == after.Files[name] || now == before[name] || force:
		case before[name] == after.Files[name]:
			kept, notes = append(kept, name), append(notes, "kept your changes to "+path)
		default:
			conflicts = append(conflicts, name)
		}
	}
	if len(conflicts) > 0 {
		return nil, fmt.Errorf("changes in %s would be lost: %s; move them elsewhere, or pass --force", dir, strings.Join(conflicts, ", "))
	}
	// First, as a new file may take an old folder's name, or differ from an old file's only in case.
	for name := range before {
		if _, wanted := f[name]; !wanted {
			err = errors.Join(err, remove(dir, name))
		}
	}
	for name, file := range f {
		if err == nil && !slices.Contains(kept, name) {
			err = file.write(filepath.Join(dir, name))
		}
	}
	if err != nil {
		return nil, err
	}
	data, _ := json.MarshalIndent(after, "", " ") // strings always encode
	return notes, File{Data: append(data, '\n')}.write(filepath.Join(dir, Ledger))
}

// remove also removes the folders that it leaves empty.
func remove(dir, name string) error {
	if err := os.Remove(filepath.Join(dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for name = path.Dir(name); name != "."; name = path.Dir(name) {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && info.IsDir() { // a link would go even if it is not empty
			_ = os.Remove(filepath.Join(dir, name))
		}
	}
	return nil
}

func readLedger(dir string) (map[string]string, error) {
	path := filepath.Join(dir, Ledger)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var l ledger
	err = json.Unmarshal(data, &l)
	switch {
	case err == nil && l.Version > ledgerVersion:
		return nil, fmt.Errorf("%s is from a later pipit; use that, or pass --force", path)
	case err != nil || slices.ContainsFunc(slices.Collect(maps.Keys(l.Files)), func(name string) bool { return !filepath.IsLocal(name) }):
		return nil, fmt.Errorf("%s is damaged, so edits cannot be told from old files; pass --force to overwrite them", path)
	}
	return l.Files, nil
}

// digest is the same for a text file that Git on Windows has given other line ends.
func digest(data []byte) string {
	if !bytes.Contains(data, []byte{0}) {
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// Synced reports whether f is what the last Sync of dir was given.
func (f Files) Synced(dir string) bool {
	written, _ := readLedger(dir)
	return maps.EqualFunc(f, written, func(file File, sum string) bool { return digest(file.Data) == sum })
}
