package dev

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"text/tabwriter"

	"github.com/pipit-fn/pipit/internal/console"
	"github.com/pipit-fn/pipit/internal/listen"
)

// frontDoor puts the parts behind the one address that the user is given.
// embedded is nil if the broker is not ours.
func (s *stack) frontDoor(embedded http.Handler) http.Handler {
	mux := listen.Routes(s.Config.Token, func() Summary { return s.summary(false) })
	mux.Open("GET /{$}", s.console)
	mux.Open(console.Path, s.console)
	bridge := s.bridge.Handler()
	mux.Open("POST /notify", bridge)
	mux.Open("GET /readyz", bridge)

	proxy, _ := url.Parse(s.Config.Proxy.URL) // startProxy made it
	relay := &httputil.ReverseProxy{
		Rewrite:   func(r *httputil.ProxyRequest) { r.SetURL(proxy); r.Out.Host = r.In.Host },
		Transport: &http.Transport{DisableKeepAlives: true},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			listen.Fail(w, http.StatusBadGateway, "the proxy did not take the call: "+err.Error())
		},
	}
	for _, route := range []string{"/function/", "/workflow/", "/runs", "/runs/", "/decisions"} {
		mux.Handle(route, relay)
	}
	if embedded != nil {
		mux.Handle("/ngsi-ld/", embedded)
	}
	return mux
}

func (s *stack) printAddresses(front string, embeddedBroker bool) {
	fmt.Fprintf(s.Live, "Pipit is at %s (open it for the console; Ctrl-C stops it)\n\n", front)
	w := tabwriter.NewWriter(s.Live, 0, 0, 2, ' ', 0)
	for _, m := range s.Config.Machines {
		fmt.Fprintf(w, "  machine\t%s\t%s\n", m.Endpoint, m.Entity)
	}
	broker := redacted(s.Config.Broker.URL)
	if embeddedBroker {
		broker = front + "/ngsi-ld/v1"
	}
	fmt.Fprintf(w, "  broker\t%s\n  redis\t%s\n", broker, redacted(s.Config.State.Redis))
	var names []string
	for _, site := range sites {
		names = append(names, fmt.Sprintf("%s %d-%s", site.name, site.nearest.Milliseconds(), site.farthest))
	}
	fmt.Fprintf(w, "  providers\t%s (emulated)\n", strings.Join(names, ", "))
	if s.workbench != nil {
		fmt.Fprintf(w, "  function\t%s/function/%s, rebuilt on save\n", front, s.workbench.names[0])
	}
	fmt.Fprintln(w)
	_ = w.Flush()
}

// redacted hides the password in a URL.
func redacted(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return "(not a URL)"
	}
	return u.Redacted()
}
