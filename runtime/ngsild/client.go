package ngsild

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	requestTimeout = 10 * time.Second
	maxResponse    = 64 << 20
)

// ErrNoBroker is what every method of a nil [Client] returns.
var ErrNoBroker = errors.New("no broker is configured; set broker.url or PIPIT_BROKER_URL")

// Client calls one tenant of a context broker. It is safe for concurrent use,
// and never retries: the caller knows whether a write is still wanted.
type Client struct {
	base   string
	tenant string
	// ldContext is the URL of the @context, or empty for the core context.
	ldContext string
	http      *http.Client
}

// NewClient returns a client of the broker at a URL such as
// http://127.0.0.1:1026. With a nil httpClient it keeps its own connections
// and gives each request ten seconds.
func NewClient(brokerURL string, httpClient *http.Client) (*Client, error) {
	u, err := url.Parse(brokerURL)
	if err != nil || !isHTTP(u) {
		return nil, errors.New("the broker's URL must look like http://127.0.0.1:1026")
	}
	if httpClient == nil {
		httpClient = &http.Client{
			Timeout: requestTimeout,
			Transport: &http.Transport{
				Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute,
			},
			// A redirected POST becomes a GET, whose 200 would pass for a write.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
	}
	const prefix = "/ngsi-ld/v1"
	return &Client{base: strings.TrimSuffix(strings.TrimRight(brokerURL, "/"), prefix) + prefix, http: httpClient}, nil
}

// WithTenant returns a client of the given tenant that shares c's connections.
// The empty name is the broker's default tenant.
func (c *Client) WithTenant(tenant string) *Client {
	if c == nil || c.tenant == tenant {
		return c
	}
	other := *c
	other.tenant = tenant
	return &other
}

// WithLDContext returns a client that shares c's connections, and names the JSON-LD
// @context at a URL in each request. The broker downloads it; the client never does.
// The empty URL is the core context.
func (c *Client) WithLDContext(contextURL string) (*Client, error) {
	if u, err := url.Parse(contextURL); contextURL != "" &&
		(err != nil || !isHTTP(u) || u.User != nil || checkRunes("URL", contextURL, `<>"`) != nil) {
		return nil, errors.New("the @context must be one URL like https://example.org/context.jsonld, with no space or login")
	}
	if c == nil {
		return nil, nil
	}
	other := *c
	other.ldContext = contextURL
	return &other, nil
}

func isHTTP(u *url.URL) bool { return u.Host != "" && (u.Scheme == "http" || u.Scheme == "https") }

// LDContext is the URL of the @context that c names, if any. A subscription needs it as its jsonldContext.
func (c *Client) LDContext() string {
	if c == nil {
		return ""
	}
	return c.ldContext
}

// Tenant names the tenant that c calls.
func (c *Client) Tenant() string {
	if c == nil {
		return ""
	}
	return c.tenant
}

// Close drops idle connections.
func (c *Client) Close() {
	if c != nil {
		c.http.CloseIdleConnections()
	}
}

// get decodes the answer to a GET into target.
func (c *Client) get(ctx context.Context, path string, target any) error {
	body, err := c.Do(ctx, http.MethodGet, path, nil)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, target); err != nil {
		return fmt.Errorf("reading the broker's answer: %w", err)
	}
	return nil
}

// Do makes a request that the client has no method for, and returns the body of a
// 2xx answer. The path is what follows /ngsi-ld/v1, and body may be nil. If the
// broker refuses some entities of a batch, the error joins an [*Error] for each.
func (c *Client) Do(ctx context.Context, method, path string, body json.RawMessage) (json.RawMessage, error) {
	if c == nil {
		return nil, ErrNoBroker
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/json")
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.tenant != "" {
		req.Header.Set("NGSILD-Tenant", c.tenant)
	}
	if c.ldContext != "" {
		req.Header.Set("Link", "<"+c.ldContext+`>; rel="http://www.w3.org/ns/json-ld#context"; type="application/ld+json"`)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("calling the broker: %w", err)
	}
	defer func() { _ = resp.Body.Close() }()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxResponse+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the broker's answer: %w", err)
	case len(answer) > maxResponse:
		return nil, fmt.Errorf("the broker's answer is over %d MiB", maxResponse>>20)
	case resp.StatusCode/100 != 2:
		return nil, parseError(resp.StatusCode, answer)
	case resp.StatusCode == http.StatusMultiStatus:
		return answer, refusals(answer)
	}
	return answer, nil
}
