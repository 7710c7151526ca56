package remote

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pipit-fn/pipit/runtime/host"
)

const (
	// placeholder stands for the function's name.
	placeholder = "{function}"
	// marker takes the placeholder's place while a URL is parsed, since a host cannot hold braces.
	marker = "pipit0function0marker"
)

var hostPattern = regexp.MustCompile(`^([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d+)?$`)

// template is a text cut at its placeholders. Filling it in for each call leaves
// nothing to be kept for each function, whose names callers can make up.
type template []string

func cut(marked string) template { return strings.Split(marked, marker) }

func (t template) varies() bool { return len(t) > 1 }

func (t template) fill(function string) string { return strings.Join(t, function) }

func (t template) appendTo(b []byte, function string) []byte {
	for i, part := range t {
		if i > 0 {
			b = append(b, function...)
		}
		b = append(b, part...)
	}
	return b
}

// endpoint is a parsed URL.
type endpoint struct {
	address    template // host and port to dial
	hostname   template // the Host header
	serverName template // empty unless secure
	prefix     template // escaped, with no slash at its end
	secure     bool
	shared     bool   // every function has this address
	login      string // an Authorization header's value
	region     string // set if calls are signed
}

// endpoints are the places of a provider's functions.
type endpoints struct {
	own    map[string]*endpoint
	others *endpoint
}

func (es endpoints) of(function string) *endpoint { return cmp.Or(es.own[function], es.others) }

func (es endpoints) all(yield func(*endpoint) bool) {
	for _, e := range es.own {
		if !yield(e) {
			return
		}
	}
	if es.others != nil {
		yield(es.others)
	}
}

func (c Config) endpoints() (endpoints, error) {
	es := endpoints{own: map[string]*endpoint{}}
	hostname := strings.ReplaceAll(c.Host, placeholder, marker)
	switch {
	case c.URL == "" && len(c.URLs) == 0:
		return es, errors.New("a provider needs a url, such as http://127.0.0.1:9001, or one for each function under urls")
	case hostname != "" && c.URL == "":
		return es, errors.New("host applies only to url; set url, or remove host")
	case hostname != "" && !hostPattern.MatchString(hostname):
		return es, errors.New("host must look like {function}.default.example.com, with no scheme or path")
	}
	for _, function := range slices.Sorted(maps.Keys(c.URLs)) {
		if err := host.CheckName(function); err != nil {
			return es, fmt.Errorf("urls: %w", err)
		}
		u, err := parseURL("urls."+function, c.URLs[function])
		if err != nil {
			return es, err
		}
		es.own[function] = newEndpoint(u, u.Host, c.TLS.ServerName)
	}
	if c.URL == "" {
		return es, nil
	}
	u, err := parseURL("url", c.URL)
	if err != nil {
		return es, err
	}
	if c.Kind == OpenFaaS && !strings.Contains(c.URL, placeholder) {
		u = u.JoinPath("function", strings.TrimSuffix(marker+"."+c.Namespace, "."))
	}
	es.others = newEndpoint(u, cmp.Or(hostname, u.Host), c.TLS.ServerName)
	es.others.shared = !es.others.address.varies() && len(es.own) == 0
	return es, nil
}

// parseURL leaves the marker for each placeholder. Its errors do not show the URL, which may hold a login.
func parseURL(key, text string) (*url.URL, error) {
	u, err := url.Parse(strings.ReplaceAll(text, placeholder, marker))
	if err != nil || !hostPattern.MatchString(u.Host) || u.Scheme != "http" && u.Scheme != "https" || strings.ContainsAny(text, "?#") {
		return nil, fmt.Errorf("%s must look like http://127.0.0.1:9001, with no query", key)
	}
	if _, err := strconv.ParseUint(cmp.Or(u.Port(), "0"), 10, 16); err != nil {
		return nil, fmt.Errorf("%s has a port over 65535", key)
	}
	if strings.ContainsAny(u.Path, "{}") || strings.Contains(u.User.String(), marker) {
		return nil, fmt.Errorf("%s may hold only the placeholder %s, in its host or path", key, placeholder)
	}
	u.Path = cmp.Or(u.Path, "/")
	return u, nil
}

func newEndpoint(u *url.URL, hostname, serverName string) *endpoint {
	e := &endpoint{hostname: cut(hostname), prefix: cut(strings.TrimRight(u.EscapedPath(), "/")), secure: u.Scheme == "https", login: loginOf(u)}
	port := "80"
	if e.secure {
		port, e.serverName = "443", cut(cmp.Or(serverName, (&url.URL{Host: hostname}).Hostname()))
	}
	e.address = cut(net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port)))
	return e
}

// appendKey appends what two calls must have in common to share a connection.
func (e *endpoint) appendKey(b []byte, function string) []byte {
	return e.serverName.appendTo(append(e.address.appendTo(b, function), ' '), function)
}

func loginOf(u *url.URL) string {
	if u.User == nil {
		return ""
	}
	password, _ := u.User.Password()
	return basic(u.User.Username(), password)
}
