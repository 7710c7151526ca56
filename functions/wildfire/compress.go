package wildfire

import (
	"bytes"
	"compress/flate"
	"fmt"
	"io"
	"sync"
)

var deflaters = sync.Pool{New: func() any {
	w, _ := flate.NewWriter(nil, flate.BestSpeed) // the level is valid
	return w
}}

// deflate ends a block after each plane, so that each gets a code of its own.
func deflate(data []byte, planes int) []byte {
	w := deflaters.Get().(*flate.Writer)
	defer deflaters.Put(w)
	out, size := bytes.NewBuffer(make([]byte, 0, len(data)+64)), len(data)/planes
	w.Reset(out)
	for i := range planes { // a buffer takes every write
		_, _ = w.Write(data[i*size:][:size])
		_ = w.Flush()
	}
	_ = w.Close()
	return bytes.Clone(out.Bytes())
}

// inflate fills data.
func inflate(data, packed []byte) error {
	if _, err := io.ReadFull(flate.NewReader(bytes.NewReader(packed)), data); err != nil {
		return fmt.Errorf("the stored pixels are damaged: %w", err)
	}
	return nil
}
