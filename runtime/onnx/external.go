package onnx

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// readExternal fills in the tensors that the model at path keeps in other files.
func readExternal(path string, tensors []*tensorProto) error {
	if len(tensors) == 0 {
		return nil
	}
	if path == "" {
		return fmt.Errorf("the model keeps weights in the file %q, so it must be loaded from its path; "+
			"or save it as one file (in PyTorch, export with external_data=False)", tensors[0].location)
	}
	folder, err := os.OpenRoot(filepath.Dir(path)) // which no link can lead out of
	if err != nil {
		return err
	}
	defer folder.Close() //nolint:errcheck // nothing was written
	left := int64(maxFileBytes)
	for _, t := range tensors {
		if t.raw, err = t.readFrom(folder, left); err != nil {
			return fmt.Errorf("tensor %q: external data %q: %w", t.name, t.location, err)
		}
		left -= int64(len(t.raw))
	}
	return nil
}

func (p *tensorProto) readFrom(folder *os.Root, limit int64) ([]byte, error) {
	if !filepath.IsLocal(p.location) {
		return nil, errors.New("it is outside the model's folder")
	}
	info, err := folder.Stat(p.location) // first, since opening a pipe would block
	if err != nil {
		return nil, fmt.Errorf("it must be a file inside the model's folder: %w", err)
	}
	if !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	offset, err := strconv.ParseInt(cmp.Or(p.offset, "0"), 10, 64)
	if err != nil || offset < 0 || offset > info.Size() {
		return nil, fmt.Errorf("offset %q is not within its %d bytes", p.offset, info.Size())
	}
	length := info.Size() - offset
	if size, err := checkedSize(p.shape); err == nil && p.typ.is(numbers|booleans) {
		length = int64(size * p.typ.info().width)
	}
	if p.length != "" {
		if length, err = strconv.ParseInt(p.length, 10, 64); err != nil || length < 0 {
			return nil, fmt.Errorf("length %q is not a number of bytes", p.length)
		}
	}
	if length > info.Size()-offset {
		return nil, fmt.Errorf("%d bytes at offset %d are not within its %d bytes", length, offset, info.Size())
	}
	if length > limit {
		return nil, errFileTooLarge
	}
	f, err := folder.Open(p.location)
	if err != nil {
		return nil, err
	}
	defer f.Close() //nolint:errcheck // nothing was written
	raw := make([]byte, length)
	_, err = f.ReadAt(raw, offset)
	return raw, err
}
