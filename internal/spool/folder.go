package spool

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/pipit-fn/pipit/internal/folder"
)

const (
	headerPrefix, version = "pipit spool ", "1"
	// header begins each segment.
	header = headerPrefix + version + "\n"
	// reserveSize is disk space that is held back, since freeing a segment begins with a write.
	reserveSize = 512 << 10
)

// files are those in a spool's folder.
type files struct {
	path string
	lock *flock.Flock
	// end says how far the log is known to have been synced, which tells a log that was cut
	// short from a commit that never finished. It is not synced itself, so it may lag.
	end *os.File
	// writeAt is replaced by tests that fill the disk.
	writeAt func(*os.File, []byte, int64) (int, error)
}

// segment is one file of the log.
type segment struct {
	id   uint32
	file *os.File
	size int64
	// waiting and marks are the bytes of its frames that are still needed.
	waiting, marks int64
	// used is when a record in it was last marked as done.
	used time.Time
	// unreadable is set if the disk failed to give all of it, which it may yet do.
	unreadable bool
}

func openFolder(path string) (*files, error) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("making the spool's folder: %w; choose another with --data", err)
	}
	f := &files{path: path, lock: flock.New(filepath.Join(path, "lock")), writeAt: (*os.File).WriteAt}
	if locked, err := f.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("locking the spool: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another process has the spool in %s open; stop it, or give each its own --data", path)
	}
	var err error
	if f.end, err = os.OpenFile(filepath.Join(path, "end"), os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, errors.Join(err, f.lock.Close())
	}
	return f, nil
}

func (f *files) close() error { return errors.Join(f.end.Close(), f.lock.Close()) }

func (f *files) segmentPath(id uint32) string {
	return filepath.Join(f.path, fmt.Sprintf("%010d.log", id))
}

// segmentIDs are in order.
func (f *files) segmentIDs() (ids []uint32, _ error) {
	entries, err := os.ReadDir(f.path)
	for _, entry := range entries {
		id, err := strconv.ParseUint(strings.TrimSuffix(entry.Name(), ".log"), 10, 32)
		if err == nil && id > 0 && entry.Name() == filepath.Base(f.segmentPath(uint32(id))) {
			ids = append(ids, uint32(id))
		}
	}
	return ids, err
}

func (f *files) createSegment(id uint32) (*segment, error) {
	file, err := os.OpenFile(f.segmentPath(id), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = f.writeAt(file, []byte(header), 0)
	if err = cmp.Or(err, file.Sync(), folder.SyncEntries(f.path)); err != nil {
		return nil, errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	return &segment{id: id, file: file, size: int64(len(header)), used: time.Now()}, nil
}

// deleteSegment is synced, lest an older segment come back without a later one.
func (f *files) deleteSegment(g *segment) error {
	return cmp.Or(g.file.Close(), os.Remove(g.file.Name()), folder.SyncEntries(f.path))
}

func (f *files) writeEnd(g *segment) {
	b := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(make([]byte, 0, 12), g.id), uint32(g.size))
	_, _ = f.end.WriteAt(binary.BigEndian.AppendUint32(b, crc32.Checksum(b, castagnoli)), 0) // it may lag
}

// readEnd returns the zero place if it is not known.
func (f *files) readEnd() place {
	var b [12]byte
	if _, err := f.end.ReadAt(b[:], 0); err != nil || crc32.Checksum(b[:8], castagnoli) != binary.BigEndian.Uint32(b[8:]) {
		return place{}
	}
	return place{segment: binary.BigEndian.Uint32(b[:]), offset: binary.BigEndian.Uint32(b[4:])}
}

// makeReserve takes as much of the reserve as the disk has.
func (f *files) makeReserve() {
	path := filepath.Join(f.path, "reserve")
	if info, err := os.Stat(path); err != nil || info.Size() < reserveSize {
		_ = os.WriteFile(path, make([]byte, reserveSize), 0o600)
	}
}

func (f *files) freeReserve() { _ = os.Remove(filepath.Join(f.path, "reserve")) }

func diskFull(err error) bool {
	const windowsDiskFull = syscall.Errno(112)
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || runtime.GOOS == "windows" && errors.Is(err, windowsDiskFull)
}

// read returns the data of the frame at a place.
func (g *segment) read(at place) ([]byte, error) {
	b := make([]byte, at.size)
	n, err := g.file.ReadAt(b, int64(at.offset))
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, syscall.EIO) { // those do not pass
		return nil, fmt.Errorf("reading the spool: %w", err)
	}
	f, size := parseFrame(b[:n], at.offset)
	if size == 0 {
		return nil, fmt.Errorf("%w: %s is damaged at byte %d", ErrGone, g.file.Name(), at.offset)
	}
	return f.data, nil
}
