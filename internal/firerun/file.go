package firerun

import (
	"fmt"
	"io"
	"os"

	"github.com/pipit-fn/pipit/functions/wildfire/preprocess"
)

// ReadFile reads an image file, unless it is over the limit.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() { // a pipe has no size. The extra byte lets preprocess see that it overran
		return io.ReadAll(io.LimitReader(file, preprocess.MaxBytes+1))
	} else if err := preprocess.CheckBytes(info.Size()); err != nil {
		return nil, fmt.Errorf("the image has %d bytes: %w", info.Size(), err)
	}
	data := make([]byte, info.Size())
	_, err = io.ReadFull(file, data)
	return data, err
}
