package folder

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"maps"
	"slices"
	"time"
)

// dated is every file's time, so that an archive depends on its contents alone.
var dated = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)

// TarGz returns the files as a compressed tar archive.
func (f Files) TarGz() ([]byte, error) {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		file := f[name]
		if err := archive.WriteHeader(&tar.Header{Name: name, Mode: int64(file.mode()), Size: int64(len(file.Data)), ModTime: dated}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(file.Data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressed.Close())
	return out.Bytes(), err
}

// Zip returns the files as an archive. The method is zip.Store or zip.Deflate.
func (f Files) Zip(method uint16) ([]byte, error) {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		header := &zip.FileHeader{Name: name, Method: method, Modified: dated}
		header.SetMode(f[name].mode())
		w, err := archive.CreateHeader(header)
		if err == nil {
			_, err = w.Write(f[name].Data)
		}
		if err != nil {
			return nil, err
		}
	}
	err := archive.Close()
	return out.Bytes(), err
}
