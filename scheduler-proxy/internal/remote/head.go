package remote

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/pipit-fn/pipit/runtime/host"
)

// appendHead appends the request line and all headers but the timeout, which
// depends on how long the connection takes.
func (c *Client) appendHead(b []byte, e *endpoint, r *Request) ([]byte, error) {
	auth := c.auth.Get()
	b = append(append(b, r.method...), ' ')
	var signature []header
	if auth.signer == nil {
		b = appendTarget(b, e, r)
	} else {
		target, headers, err := auth.signer.sign(e, r, time.Now())
		if err != nil {
			return b, err
		}
		b, signature = append(b, target...), headers
	}
	b = append(e.hostname.appendTo(append(b, " HTTP/1.1\r\nHost: "...), r.function), "\r\n"...)
	if len(auth.headers) == 0 {
		b = append(b, r.headers...)
	} else {
		b = appendExcept(b, r.headers, func(name []byte) bool {
			return slices.ContainsFunc(auth.headers, func(h header) bool { return len(h.name) == len(name) && bytes.EqualFold([]byte(h.name), name) })
		})
	}
	b = appendHeaders(appendHeaders(b, auth.headers...), signature...)
	if e.login != "" {
		b = appendHeaders(b, header{"Authorization", e.login})
	}
	if c.config.Kind == Nuclio {
		b = appendHeaders(b, header{nuclioTarget, r.function})
	}
	if len(r.Body) > 0 || !r.is(http.MethodGet) && !r.is(http.MethodHead) {
		b = append(strconv.AppendInt(append(b, "Content-Length: "...), int64(len(r.Body)), 10), "\r\n"...)
	}
	return b, nil
}

func appendTarget(b []byte, e *endpoint, r *Request) []byte {
	start := len(b)
	if b = append(e.prefix.appendTo(b, r.function), r.path...); len(b) == start {
		b = append(b, '/')
	}
	if len(r.query) > 0 {
		b = append(append(b, '?'), r.query...)
	}
	return b
}

func appendHeaders(b []byte, headers ...header) []byte {
	for _, h := range headers {
		b = append(append(append(append(b, h.name...), ": "...), h.value...), "\r\n"...)
	}
	return b
}

// endHead appends the timeout and the empty line.
func endHead(b []byte, left time.Duration) []byte {
	return append(strconv.AppendInt(append(b, host.HeaderTimeout+": "...), max(left.Milliseconds(), 1), 10), "\r\n\r\n"...)
}
