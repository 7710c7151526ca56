package folder

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
)

// WriteFile replaces a file in one step, so that a failure leaves the old one whole.
func WriteFile(path string, data []byte) error {
	if err := replace(path, data, 0o644); err != nil {
		return err
	}
	return SyncEntries(filepath.Dir(path))
}

// SyncEntries makes the names in a folder survive a loss of power, where its file system lets one ask for that.
func SyncEntries(path string) error {
	if runtime.GOOS == "windows" { // which cannot, and journals its folders
		return nil
	}
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	if err = dir.Sync(); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return cmp.Or(err, dir.Close())
}

func replace(path string, data []byte, mode fs.FileMode) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, data, mode) // a device or pipe is written to, not replaced
	}
	draft, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	_, err = draft.Write(data)
	if err = cmp.Or(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// Same reports whether two paths lead to one file or folder.
func Same(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}
