package listen

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host/workload"
)

// NeedsToken is in a service's 401, and tells it from that of another server.
const NeedsToken = "this service needs its token"

const unauthorized = NeedsToken + ": send Authorization: Bearer TOKEN"

var (
	errForeignHost = errors.New("without a token, this service must be called as localhost or by a loopback address; set a token to use another name")
	errForeignPage = errors.New("without a token, this service takes no request from another site's web page")
)

// Derive returns a secret for one purpose, from which the token cannot be learnt. Without a token there is none.
func Derive(token, purpose string) string {
	if token == "" {
		return ""
	}
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte("pipit " + purpose))
	return hex.EncodeToString(mac.Sum(nil))
}

// Guard lets through to next only the callers that [Admit] does.
func Guard(token string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if Admit(w, r, token) {
			next.ServeHTTP(w, r)
		}
	})
}

// Admit reports whether a request has the token or, if there is none, passes [CheckLocal]. It answers one that does not.
func Admit(w http.ResponseWriter, r *http.Request, token string) bool {
	if token == "" {
		err := CheckLocal(r)
		if err != nil {
			Fail(w, http.StatusForbidden, err.Error())
		}
		return err == nil
	}
	if !Bears(r.Header.Get("Authorization"), token) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		Fail(w, http.StatusUnauthorized, unauthorized)
		return false
	}
	return true
}

// AdmitFast is [Admit] for fasthttp.
func AdmitFast(rc *fasthttp.RequestCtx, token string) bool {
	header := &rc.Request.Header
	if token == "" {
		var local net.Addr
		if rc.Conn() != nil { // a call from the Nuclio shim has none
			local = rc.LocalAddr()
		}
		err := checkLocal(local, string(header.Host()), string(header.Peek("Origin")), string(header.Peek("Sec-Fetch-Site")))
		if err != nil {
			workload.Fail(rc, http.StatusForbidden, err.Error())
		}
		return err == nil
	}
	if !bears(header.Peek("Authorization"), token) {
		rc.Response.Header.Set("WWW-Authenticate", "Bearer")
		workload.Fail(rc, http.StatusUnauthorized, unauthorized)
		return false
	}
	return true
}

// Bears reports whether an Authorization header holds a token that is not empty.
func Bears(header, token string) bool { return bears([]byte(header), token) }

func bears(header []byte, token string) bool {
	scheme, given, _ := bytes.Cut(header, []byte(" "))
	return token != "" && bytes.EqualFold(scheme, []byte("Bearer")) && subtle.ConstantTimeCompare(given, []byte(token)) == 1
}

// CheckLocal stands in for a token. It refuses what a browser sends for another site's page, with any
// method, since a GET can call a function. A page whose name has been pointed at loopback is of
// the same site to the browser, so there the request must also name loopback as its host.
func CheckLocal(r *http.Request) error {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(net.Addr)
	return checkLocal(local, r.Host, r.Header.Get("Origin"), r.Header.Get("Sec-Fetch-Site"))
}

func checkLocal(local net.Addr, host, origin, site string) error {
	if tcp, ok := local.(*net.TCPAddr); ok && tcp.IP.IsLoopback() && !namesLoopback(host) {
		return errForeignHost
	}
	_, from, _ := strings.Cut(origin, "://")
	if site != "" && site != "same-origin" && site != "none" || site == "" && origin != "" && !strings.EqualFold(from, host) {
		return errForeignPage
	}
	return nil
}

// namesLoopback also passes a request without a host, which no browser sends.
func namesLoopback(host string) bool {
	if i := strings.LastIndexByte(host, ':'); i >= 0 && !strings.HasSuffix(host, "]") {
		host = host[:i]
	}
	if host == "127.0.0.1" || host == "" || strings.EqualFold(host, "localhost") {
		return true
	}
	// The copy keeps the caller's string off the heap.
	address, err := netip.ParseAddr(strings.Clone(strings.Trim(host, "[]")))
	return err == nil && address.IsLoopback()
}
