package remote

import (
	"bytes"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/pipit-fn/pipit/runtime/host"
)

// escapedParent matches a .. segment that shows only after a second unescaping, as OpenFaaS's gateway causes.
var escapedParent = regexp.MustCompile(`(?i)([/\\]|%2f|%5c)(\.|%2e){2}([/\\;]|%2f|%5c|%3f|%23|[?#]|$)`)

// Request is a call, ready for any provider. Exchanges only read it, so several
// may share it. It can be reset once they have all finished.
type Request struct {
	// Body is not copied.
	Body []byte

	function            string
	method, path, query []byte // as they are sent
	headers             []byte // whole lines
	hopByHop            []byte // the names in the caller's Connection headers
}

// Reset begins a call, with no headers and no body. The path, under the function,
// is unescaped, and empty or starts with a slash; the query is raw. After an
// error, which is the caller's fault, the request goes nowhere.
func (r *Request) Reset(function string, method, path, query []byte) error {
	*r = Request{method: r.method[:0], path: r.path[:0], query: r.query[:0], headers: r.headers[:0], hopByHop: r.hopByHop[:0]}
	if err := host.CheckName(function); err != nil {
		return err
	}
	switch {
	case !isToken(method):
		return errors.New("the method is not one word")
	case bytes.EqualFold(method, []byte("CONNECT")) || bytes.EqualFold(method, []byte("TRACE")): // TRACE would echo the provider's credentials
		return fmt.Errorf("a function cannot be called with %s", string(method))
	case slices.ContainsFunc(query, func(b byte) bool { return b <= ' ' || b == 0x7f || b == '#' }):
		return errors.New("the query holds a space, a # or a control character; escape it")
	}
	if err := checkPath(path); err != nil {
		return err
	}
	r.function, r.method, r.path, r.query = function, append(r.method, method...), appendEscaped(r.path, path, ""), append(r.query, query...)
	return nil
}

// ResetEscaped is [Request.Reset] for a path as it stands in a URL. That is sent as it is, so an
// escaped slash stays one. A path that is not properly escaped is taken for an unescaped one.
func (r *Request) ResetEscaped(function string, method, path, query []byte) error {
	plain, err := url.PathUnescape(string(path))
	if err != nil {
		return r.Reset(function, method, path, query)
	}
	err = r.Reset(function, method, []byte(plain), query)
	if err == nil && len(path) > 0 && path[0] == '/' {
		r.path = appendEscaped(r.path[:0], path, "%!'()*")
	}
	return err
}

func checkPath(path []byte) error {
	switch {
	case len(path) == 0:
		return nil
	case path[0] != '/':
		return errors.New("the path must start with a slash")
	case slices.ContainsFunc(path, func(b byte) bool { return b < ' ' || b == 0x7f }):
		return errors.New("the path holds a control character")
	}
	dots := bytes.ContainsAny(path, "%?#") && escapedParent.MatchString(string(path))
	// Some servers take a backslash for a slash, and ignore what follows a semicolon.
	for len(path) > 0 {
		last := bytes.LastIndexAny(path, `/\`)
		segment, _, _ := bytes.Cut(path[last+1:], []byte(";"))
		path = path[:last]
		dots = dots || string(segment) == "." || string(segment) == ".."
	}
	if dots {
		return errors.New("the path holds a . or .. segment, which could lead out of the function")
	}
	return nil
}

// appendEscaped leaves some further bytes as they are.
func appendEscaped(to, path []byte, kept string) []byte {
	const digits = "0123456789ABCDEF"
	for _, b := range path {
		if alphanumeric(b) || strings.IndexByte("/-._~$&+,:;=@", b) >= 0 || strings.IndexByte(kept, b) >= 0 {
			to = append(to, b)
		} else {
			to = append(to, '%', digits[b>>4], digits[b&0xf])
		}
	}
	return to
}

// AddHeader copies one of the caller's headers. It silently drops those that belong
// to the caller's connection, are its credentials, or would steer a platform.
func (r *Request) AddHeader(name, value []byte) error {
	if !isToken(name) {
		return fmt.Errorf("%q cannot name a header", string(name))
	}
	if slices.ContainsFunc(value, func(b byte) bool { return b < ' ' && b != '\t' || b == 0x7f }) {
		return fmt.Errorf("the header %s holds a control character", string(name))
	}
	var room folded
	switch lower := room.of(name); {
	case string(lower) == "connection":
		r.hopByHop = append(append(r.hopByHop, value...), ',')
		r.headers = appendExcept(r.headers[:0], r.headers, func(name []byte) bool { return listed(value, name) })
	case !private(lower) && !reserved(lower, bytes.TrimSpace(value)) && !listed(r.hopByHop, name):
		r.headers = append(append(append(append(r.headers, name...), ": "...), value...), "\r\n"...)
	}
	return nil
}

// Fork returns a copy that takes headers of its own. It shares the rest, and so the rules on resetting.
func (r *Request) Fork() *Request {
	fork := *r
	fork.headers, fork.hopByHop = slices.Clone(r.headers), slices.Clip(r.hopByHop)
	return &fork
}

// appendExcept appends header lines, but for those whose names are dropped.
func appendExcept(to, lines []byte, drop func(name []byte) bool) []byte {
	for line := range bytes.Lines(lines) {
		if !drop(line[:bytes.IndexByte(line, ':')]) {
			to = append(to, line...)
		}
	}
	return to
}

func (r *Request) is(method string) bool { return string(r.method) == method }
