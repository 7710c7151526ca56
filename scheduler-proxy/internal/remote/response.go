package remote

import (
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host/workload"
)

var http11 = []byte("HTTP/1.1")

// readResponse reads the answer to r, and frames it for passing on.
func (c *conn) readResponse(resp *fasthttp.Response, r *Request) (reusable bool, err error) {
	if c.reader.Buffered() == 0 && c.broken() {
		return false, c.explain(c.readErr) // a second read would lose the cause
	}
	resp.Reset()
	resp.SkipBody = r.is(http.MethodHead)
	if err := resp.ReadLimitBody(c.reader, workload.MaxBody); err != nil {
		return false, c.explain(err)
	}
	if resp.StatusCode() < http.StatusOK {
		return false, fmt.Errorf("the answer has the status %d, which was not asked for", resp.StatusCode())
	}
	// Bytes beyond the answer would be taken for the next call's.
	reusable = !resp.ConnectionClose() && c.readErr == nil && c.reader.Buffered() == 0
	if !resp.SkipBody && resp.Header.ContentLength() < 0 {
		resp.Header.SetContentLength(len(resp.Body()))
	}
	resp.Header.SetProtocol(http11)
	return reusable, nil
}

// explain replaces fasthttp's errors, which quote what the provider sent, and that can echo a credential.
func (c *conn) explain(err error) error {
	if _, ok := errors.AsType[*fasthttp.ErrSmallBuffer](err); ok {
		return fmt.Errorf("the answer's headers are over %d KiB", maxHeaders>>10)
	}
	switch {
	case errors.Is(err, fasthttp.ErrBodyTooLarge):
		return fmt.Errorf("the answer's body is over %d MiB", workload.MaxBody>>20)
	case c.readErr == nil:
		return errors.New("the answer is not valid HTTP/1.1")
	case errors.Is(c.readErr, io.EOF):
		return errors.New("the connection closed before the answer was whole")
	case refusedCertificate(c.readErr):
		return fmt.Errorf("the TLS handshake failed: %w", plain(c.readErr))
	}
	return fmt.Errorf("the connection broke: %w", plain(c.readErr))
}
