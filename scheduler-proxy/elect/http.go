package elect

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/telemetry"
)

// The headers of an election's answer.
const (
	// HeaderCandidates holds the candidates' addresses, the best first, joined by ", ".
	HeaderCandidates = "X-Pipit-Candidates"
	// HeaderHost holds the query-escaped name of the node that [Joint] chose for the next function.
	HeaderHost = "X-Pipit-Host"
	// HeaderStale is "true" while the topology is out of date.
	HeaderStale = "X-Pipit-Stale"
)

var errNoNodes = errors.New("the topology has no nodes yet; see /status")

// FunctionToken derives from a site's token the one that functions hold. It opens only /storage-node and /node.
func FunctionToken(token string) string { return listen.Derive(token, "elect") }

// Handler serves the API of the Skylark prototype's Elect and NodeInfo, beside
// /placement, /node, /status and /metrics. If there is a token, every route but
// /healthz and /readyz needs it.
func (s *Service) Handler(token string) http.Handler {
	mux := listen.Routes(token, s.Status)
	telemetry.AddRoutes(mux, telemetry.NewRegistry(nil, s.measure), s.ready)
	mux.Open("GET /storage-node", forFunctions(token, s.serveElection))
	mux.Open("GET /node", forFunctions(token, s.serveNode))
	mux.HandleFunc("GET /placement", s.servePlacement)
	mux.HandleFunc("GET /neighbors", s.aboutHead(func(w http.ResponseWriter, t *Topology, head int32) { answerJSON(w, t.neighbors(head)) }))
	mux.HandleFunc("GET /local-node-info", s.aboutHead(func(w http.ResponseWriter, t *Topology, head int32) { answerJSON(w, describe(t.nodes[head])) }))
	mux.HandleFunc("GET /static-topology", func(w http.ResponseWriter, _ *http.Request) { answerTopology(w, s.view.Load().first) })
	mux.HandleFunc("GET /current-topology", func(w http.ResponseWriter, _ *http.Request) {
		v := s.view.Load()
		if v.stale != nil {
			w.Header().Set(HeaderStale, "true")
		}
		answerTopology(w, v.current)
	})
	mux.HandleFunc("GET /objectives", func(w http.ResponseWriter, _ *http.Request) {
		answerJSON(w, map[string]int64{"min_bandwidth": 0, "max_latency": DefaultMaxRTT.Milliseconds()})
	})
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) { answerText(w, "OK") })
	return mux
}

// forFunctions guards a route with either token.
func forFunctions(token string, serve http.HandlerFunc) http.HandlerFunc {
	narrow := FunctionToken(token)
	return func(w http.ResponseWriter, r *http.Request) {
		if listen.Bears(r.Header.Get("Authorization"), narrow) || listen.Admit(w, r, token) {
			serve(w, r)
		}
	}
}

func (s *Service) serveElection(w http.ResponseWriter, r *http.Request) {
	policy, request, err := parseElection(r.URL.RawQuery)
	if err != nil {
		listen.Fail(w, http.StatusBadRequest, err.Error())
		return
	}
	election, err := s.Elect(policy, request)
	if election.Stale {
		w.Header().Set(HeaderStale, "true")
	}
	if err != nil {
		fail(w, err)
		return
	}
	var addresses []string
	for n := range election.Candidates() {
		addresses = append(addresses, n.Address)
	}
	w.Header().Set(HeaderCandidates, strings.Join(addresses, ", "))
	if election.Host != "" {
		w.Header().Set(HeaderHost, url.QueryEscape(election.Host))
	}
	answerText(w, election.Address)
}

func (s *Service) servePlacement(w http.ResponseWriter, r *http.Request) {
	request, err := parsePlacement(r.URL.RawQuery)
	if err != nil {
		listen.Fail(w, http.StatusBadRequest, err.Error())
		return
	}
	placement, err := s.Place(request)
	if err != nil {
		fail(w, err)
		return
	}
	answerJSON(w, placement)
}

func (s *Service) serveNode(w http.ResponseWriter, r *http.Request) {
	address, err := parseAddress(r.URL.RawQuery)
	if err != nil {
		listen.Fail(w, http.StatusBadRequest, err.Error())
		return
	}
	// A reader gives its state up after a 404, so that is only for what the next topology is not likely to mend.
	v := s.view.Load()
	switch node, ok := v.current.nodeAt(address); {
	case ok:
		answerJSON(w, describe(node))
	case len(v.current.nodes) == 0:
		fail(w, errNoNodes)
	case v.current.hasAddress(address):
		fail(w, fmt.Errorf("the node at %q has no storage just now", address))
	case v.stale != nil:
		fail(w, fmt.Errorf("the topology is stale, and lists no node at %q: %w", address, v.stale))
	default:
		listen.Fail(w, http.StatusNotFound, noNodeAt(address))
	}
}

// aboutHead serves a route that fails while the topology lacks the head.
func (s *Service) aboutHead(serve func(w http.ResponseWriter, t *Topology, head int32)) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		v := s.view.Load()
		if head, listed := v.current.find(s.head); listed {
			serve(w, v.current, head)
		} else {
			fail(w, v.unlisted)
		}
	}
}

// fail answers 400 if the caller named what is not there. The next topology may mend the rest.
func fail(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	if errors.Is(err, ErrUnknownHead) || errors.Is(err, ErrUnknownTail) {
		status = http.StatusBadRequest
	}
	listen.Fail(w, status, err.Error())
}

// answerTopology fails on an empty one, so that an Elect that follows this one keeps what it has.
func answerTopology(w http.ResponseWriter, t *Topology) {
	if len(t.nodes) == 0 {
		fail(w, errNoNodes)
		return
	}
	answerJSON(w, t)
}

func answerJSON[T any](w http.ResponseWriter, body T) { listen.Answer(w, http.StatusOK, body) }

// answerText adds no newline, since the prototype's clients put the body into a key as it is.
func answerText(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, text) // fails only if the caller has gone
}
