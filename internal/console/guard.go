package console

import (
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/pipit-fn/pipit/internal/listen"
)

// headers are on every answer. With no Trusted Types policy, no script can turn text into markup.
var headers = map[string]string{
	"Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
	"Cache-Control":                "no-store",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "same-origin",
	"X-Content-Type-Options":       "nosniff",
}

// guard turns away what another site's page makes a browser send.
func (c *Console) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range headers {
			w.Header().Set(name, value)
		}
		switch host := (&url.URL{Host: r.Host}).Hostname(); {
		case !c.answersTo(host):
			listen.Fail(w, http.StatusForbidden, fmt.Sprintf("the console does not answer to the name %.100q; if that is yours, pass it in --console-host", host))
		case foreign(r):
			listen.Fail(w, http.StatusForbidden, "the console takes requests only from its own page")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// answersTo refuses any name that a stranger's DNS could point here.
func (c *Console) answersTo(host string) bool {
	_, err := netip.ParseAddr(host)
	is := func(name string) bool {
		return strings.EqualFold(strings.TrimSuffix(host, "."), strings.TrimSuffix(name, "."))
	}
	return err == nil || is("localhost") || slices.ContainsFunc(c.Hosts, is)
}

func checkHosts(hosts []string) error {
	for _, host := range hosts {
		if host == "" || strings.ContainsAny(host, ":/* ") {
			return fmt.Errorf("the console's host %q must be one name, such as pipit.example.org, with no scheme or port", host)
		}
	}
	return nil
}

// foreign reports whether another origin has made the request. A link to the page is not one.
func foreign(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		u, err := url.Parse(origin)
		return err != nil || !strings.EqualFold(u.Host, r.Host)
	}
	from := r.Header.Get("Sec-Fetch-Site")
	return (from == "cross-site" || from == "same-site") && strings.HasPrefix(r.URL.Path, Path+"api/")
}
