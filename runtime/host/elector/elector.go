// Package elector asks an Elect service, ours or the Skylark prototype's, for a step and for the proxy.
package elector

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pipit-fn/pipit/runtime/host/secure"
)

const (
	// timeout is short, as Elect is near and its callers can do without it. After one, they do for the length of pause.
	timeout, pause = time.Second, 3 * time.Second
	maxAnswer      = 1 << 20
)

// Client follows no redirect. It is safe for concurrent use.
type Client struct {
	base     *url.URL
	token    string
	http     *http.Client
	silentAt atomic.Pointer[time.Time]
}

// Answer is Elect's, whatever its status.
type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// New returns nil for an empty URL. The token and the file of a CA are optional.
func New(electURL, token, caFile string) (*Client, error) {
	if electURL == "" {
		return nil, nil
	}
	base, err := url.Parse(electURL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("the URL of Elect must look like http://HOST:8081")
	}
	trust, err := secure.Trust(caFile)
	if err != nil {
		return nil, fmt.Errorf("the CA for Elect: %w", err)
	}
	return &Client{base: base, token: token, http: &http.Client{
		Timeout: timeout, Transport: &http.Transport{TLSClientConfig: trust, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Close ends the idle connections, if c is not nil.
func (c *Client) Close() {
	if c != nil {
		c.http.CloseIdleConnections()
	}
}

// Get asks one of Elect's routes.
func (c *Client) Get(ctx context.Context, route string, query url.Values) (Answer, error) {
	if at := c.silentAt.Load(); at != nil && time.Since(*at) < pause {
		return Answer{}, errors.New("it did not answer a moment ago")
	}
	target := c.base.JoinPath(route)
	target.RawQuery = query.Encode()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return Answer{}, err
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if failure, failed := errors.AsType[*url.Error](err); failed {
		if failure.Timeout() && ctx.Err() == nil {
			c.silentAt.Store(new(time.Now()))
		}
		return Answer{}, failure.Err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if resp.StatusCode != http.StatusOK {
		body = secure.Redact(body, c.token)
	}
	return Answer{resp.StatusCode, resp.Header, strings.TrimSpace(string(body))}, err
}
