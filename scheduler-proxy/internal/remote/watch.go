package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/runtime/host/secure"
)

const (
	minEvery    = 100 * time.Millisecond
	maxEvery    = time.Hour
	pollTimeout = 5 * time.Second
	// validPolls is for how many intervals a report holds, so that one lost poll changes nothing.
	validPolls = 3
)

// Report is what one poll found.
type Report struct {
	// Warm is nil if the report is not about warmth. Functions that the platform does not list are absent.
	Warm map[string]bool
	// CPU is a percentage, or -1.
	CPU float64
	// ValidFor is how long the findings may be used. It is zero after a failure.
	ValidFor time.Duration
	// Err says which poll failed, and why. It holds no secret.
	Err error
	// Failures counts that poll's in a row.
	Failures int
}

// source is a server that is polled.
type source struct {
	key, url string // key names the URL in errors
	every    time.Duration
	auth     Auth
	tls      TLS
}

func (s source) validate() error {
	if s.url == "" {
		if s.every != 0 || s.tls != (TLS{}) || s.auth.given() {
			return fmt.Errorf("%s is missing; set it, or remove every, auth and tls", s.key)
		}
		return nil
	}
	u, err := parseURL(s.key, s.url)
	switch {
	case err != nil:
		return err
	case strings.Contains(s.url, placeholder):
		return fmt.Errorf("%s cannot hold %s, since one request covers all functions", s.key, placeholder)
	case s.every != 0 && (s.every < minEvery || s.every > maxEvery):
		return fmt.Errorf("every is %s; want from %s to %s", s.every, minEvery, maxEvery)
	case s.auth.AWS.signs():
		return errors.New("auth.aws signs only calls to Lambda; remove it")
	}
	return cmp.Or(s.auth.validate(u.User != nil), s.tls.validate(u.Scheme == "https"))
}

// question is what a source is asked, and how its answer is read.
type question struct {
	path    string
	query   url.Values
	headers []header
	every   time.Duration // by default
	limit   int64         // of the answer's size
	read    func(answer []byte) (Report, error)
}

// poll is a question for a source whose files have been read.
type poll struct {
	question
	name, url string
	auth      *secure.Rotating[credentials]
	tls       *tls.Config
}

func (c Config) polls() (polls []poll, err error) {
	for _, p := range []struct {
		name string
		source
		question
	}{
		{"status", c.Status.source(), statusQuestion(c.Kind, c.Namespace)},
		{"load", c.Load.source(), c.Load.question()},
	} {
		if p.url == "" {
			continue
		}
		opened, err := p.open(p.name, p.question)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", p.name, err)
		}
		polls = append(polls, opened)
	}
	return polls, nil
}

func (s source) open(name string, q question) (poll, error) {
	u, urlErr := parseURL(s.key, s.url)
	auth, authErr := s.auth.open()
	config, tlsErr := s.tls.open()
	if err := cmp.Or(urlErr, authErr, tlsErr); err != nil {
		return poll{}, err
	}
	if u.User != nil {
		q.headers = append(q.headers, header{"Authorization", loginOf(u)})
	}
	u.User, u.RawQuery, q.every = nil, q.query.Encode(), cmp.Or(s.every, q.every)
	return poll{question: q, name: name, url: u.JoinPath(q.path).String(), auth: auth, tls: config}, nil
}

// Watch polls the platform's status API and Prometheus until ctx ends, or returns
// at once if neither is configured. It reports warmth only for the names that
// functions returns. It never runs two callbacks at once, nor any after it returns.
func (c *Client) Watch(ctx context.Context, functions func() []string, report func(Report)) {
	var polling sync.WaitGroup
	var reporting sync.Mutex
	for _, p := range c.polls {
		polling.Go(func() {
			p.run(ctx, func(r Report) {
				reporting.Lock()
				defer reporting.Unlock()
				if r.Warm != nil {
					r.Warm = only(functions(), r.Warm)
				}
				report(r)
			})
		})
	}
	polling.Wait()
}

func only(functions []string, all map[string]bool) map[string]bool {
	some := map[string]bool{}
	for _, function := range functions {
		if warm, known := all[function]; known {
			some[function] = warm
		}
	}
	return some
}

func (p poll) run(ctx context.Context, report func(Report)) {
	// A bare transport follows no redirect and takes no proxy from the environment.
	transport := &http.Transport{TLSClientConfig: p.tls, TLSHandshakeTimeout: dialTimeout, MaxResponseHeaderBytes: maxHeaders}
	defer transport.CloseIdleConnections()
	ticker := time.NewTicker(p.every)
	defer ticker.Stop()
	for failures := 0; ; {
		r, err := p.ask(ctx, transport)
		if ctx.Err() != nil {
			return
		}
		if r.ValidFor = validPolls * p.every; err != nil {
			r = Report{CPU: -1, Err: fmt.Errorf("%s: %w", p.name, err), Failures: failures + 1}
		}
		failures = r.Failures
		report(r)
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}

func (p poll) ask(ctx context.Context, transport *http.Transport) (Report, error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url, nil)
	if err != nil {
		return Report{}, err
	}
	req.Header.Set("Accept", "application/json")
	for _, h := range slices.Concat(p.headers, p.auth.Get().headers) {
		req.Header.Set(h.name, h.value)
	}
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return Report{}, fmt.Errorf("no answer: %w", plain(err))
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode != http.StatusOK {
		return Report{}, fmt.Errorf("the answer is %d %s; %s", resp.StatusCode, http.StatusText(resp.StatusCode), advice(resp.StatusCode))
	}
	answer, err := io.ReadAll(io.LimitReader(resp.Body, p.limit+1))
	if err != nil {
		return Report{}, fmt.Errorf("the answer broke off: %w", plain(err))
	}
	if int64(len(answer)) > p.limit {
		return Report{}, fmt.Errorf("the answer is over %d MiB", p.limit>>20)
	}
	return p.read(answer)
}

// advice stands in for the answer's body, which can echo a credential.
func advice(status int) string {
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return "check its auth"
	case status == http.StatusBadRequest || status == http.StatusUnprocessableEntity:
		return "check the query or the namespace"
	case status < 500:
		return "check its URL"
	}
	return "see that server's log"
}
