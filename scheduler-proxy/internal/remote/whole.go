package remote

import (
	"bytes"

	"github.com/valyala/fasthttp"
)

var lineEnd, headEnd, lengthHeader = []byte("\r\n"), []byte("\r\n\r\n"), []byte("content-length: ")

// whole reports whether some bytes are a final response, with all the body that it says it has.
func whole(response []byte) bool {
	head, body, complete := bytes.Cut(response, headEnd)
	if !complete || bytes.HasPrefix(head, []byte("HTTP/1.1 1")) {
		return false
	}
	for line := range bytes.SplitSeq(head, lineEnd) {
		if len(line) > len(lengthHeader) && bytes.EqualFold(line[:len(lengthHeader)], lengthHeader) {
			length, err := fasthttp.ParseUint(line[len(lengthHeader):])
			return err == nil && len(body) >= length
		}
	}
	return bytes.HasPrefix(head, []byte("HTTP/1.1 204"))
}
