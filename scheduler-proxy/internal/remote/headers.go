package remote

import (
	"bytes"

	"github.com/valyala/fasthttp"
)

// nuclioTarget names the function. Without it, Nuclio's scale-from-zero proxy answers 400.
const nuclioTarget = "X-Nuclio-Target"

// folded is room for as much of a header's name, in lower case, as the rules below look at.
type folded [24]byte

func (f *folded) of(name []byte) []byte {
	lower := f[:copy(f[:], name)]
	for i, b := range lower {
		if 'A' <= b && b <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	return lower
}

func hasPrefix(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

func ofConnection(lower []byte) bool {
	switch string(lower) {
	case "connection", "proxy-connection", "keep-alive", "te", "trailer", "transfer-encoding", "upgrade", "expect", "host":
		return true
	}
	return false
}

// private reports whether a header stays on its side of the proxy: it belongs to
// the connection, is a credential, or would steer Nuclio's processor, which even
// sends a local file that a response names.
func private(lower []byte) bool {
	switch string(lower) {
	case "authorization", "proxy-authorization", "cookie":
		return true
	}
	return ofConnection(lower) || hasPrefix(lower, "x-nuclio-")
}

// reserved reports whether a request's header is not the caller's to set.
func reserved(lower, value []byte) bool {
	switch string(lower) {
	case "content-length", "x-pipit-timeout-ms":
		return true
	case "x-auth-token", "x-api-key", "x-bridge-token": // credentials: FIWARE's, API gateways' and our own
		return true
	case "x-resource-name", "x-original-uri": // Nuclio's scale-from-zero proxy would relay to any X-Forwarded-Host
		return true
	case "user-agent": // Knative lets a probe past its limit on concurrency
		return hasPrefix(value, "kube-probe/")
	}
	// Envoy, Knative's usual ingress, can be told to send a call twice.
	return hasPrefix(lower, "x-amz-") || hasPrefix(lower, "knative-") || hasPrefix(lower, "k-") || hasPrefix(lower, "x-envoy-")
}

// listed reports whether a list with commas holds the name.
func listed(list, name []byte) bool {
	for len(list) > 0 { // with an iterator, both would escape to the heap
		var item []byte
		if item, list, _ = bytes.Cut(list, []byte(",")); bytes.EqualFold(bytes.TrimSpace(item), name) {
			return true
		}
	}
	return false
}

func alphanumeric(b byte) bool {
	return 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' || '0' <= b && b <= '9'
}

// isToken reports whether text can be a method or a header's name.
func isToken(text []byte) bool {
	for _, b := range text {
		if !alphanumeric(b) && b != '-' && bytes.IndexByte([]byte("!#$%&'*+.^_`|~"), b) < 0 {
			return false
		}
	}
	return len(text) > 0
}

// strip removes a response's private headers. It works in scratch, and returns it.
func strip(h *fasthttp.ResponseHeader, scratch []byte) []byte {
	h.Del(fasthttp.HeaderTrailer) // which makes trailers headers, to be judged like the rest
	var room folded
	names := scratch[:0]
	for name, value := range h.All() {
		if lower := room.of(name); private(lower) {
			if names = append(append(names, name...), ','); string(lower) == "connection" {
				names = append(append(names, value...), ',')
			}
		}
	}
	for name := range bytes.SplitSeq(names, []byte(",")) {
		if name = bytes.TrimSpace(name); len(name) > 0 {
			h.DelBytes(name)
		}
	}
	return names
}
