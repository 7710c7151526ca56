package spool

import (
	"os"
	"path/filepath"
	"syscall"
)

// LimitDisk makes writes fail as on a disk of the size that capacity returns, after writing what fits.
// It must be called before the spool has work.
func (s *Spool) LimitDisk(capacity func() int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.folder.writeAt = func(file *os.File, b []byte, offset int64) (int, error) {
		free := capacity()
		paths, _ := filepath.Glob(filepath.Join(s.folder.path, "*"))
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				free -= info.Size()
			}
		}
		if free >= int64(len(b)) {
			return file.WriteAt(b, offset)
		}
		n, _ := file.WriteAt(b[:max(free, 0)], offset)
		return n, &os.PathError{Op: "write", Path: file.Name(), Err: syscall.ENOSPC}
	}
}
