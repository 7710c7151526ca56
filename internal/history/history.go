// Package history is how the bridge asks a gateway what it has written, and for the
// windows that the broker did not notify.
package history

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/runtime/host/secure"
)

const (
	maxAnswer = 64 << 20
	// answerWithin is for an answer's headers, so that a black hole is noticed before a slow link would be.
	answerWithin   = 3 * time.Second
	requestTimeout = 30 * time.Second
)

// Epoch is one run of an entity's sequence numbers: a row of a gateway's /entities.
type Epoch struct {
	ID     string `json:"id"`
	Type   string `json:"type"`
	Tenant string `json:"tenant"`
	Epoch  string `json:"epoch"`
	// Age is how many seconds ago the epoch began. It is relative, so that clocks need not agree.
	Age float64 `json:"age"`
	// First is the oldest seq that the gateway holds, or Last+1 if it holds none.
	First uint64 `json:"first"`
	// Last is the newest seq that the gateway has finished offering to the broker.
	Last uint64 `json:"last"`
}

// Client calls one gateway, and follows no redirect. It is safe for concurrent use.
type Client struct {
	url, token string
	http       *http.Client
}

// NewClient returns a client of the gateway at a URL. The token may be empty, and trust nil.
func NewClient(gatewayURL, token string, trust *tls.Config) *Client {
	return &Client{url: strings.TrimRight(gatewayURL, "/"), token: token, http: &http.Client{
		Timeout: requestTimeout,
		Transport: &http.Transport{
			DialContext:     (&net.Dialer{Timeout: answerWithin}).DialContext,
			TLSClientConfig: trust, TLSHandshakeTimeout: answerWithin, ResponseHeaderTimeout: answerWithin,
			MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// Epochs lists all that the gateway knows. An entity's come oldest first.
func (c *Client) Epochs(ctx context.Context) ([]Epoch, error) {
	return get[Epoch](ctx, c, "/entities")
}

// Windows returns whole entities by ascending seq, from one seq up to and including another.
// It leaves out those that the gateway no longer holds, and may stop early: ask again from the next.
func (c *Client) Windows(ctx context.Context, entity, epoch string, from, to uint64) ([]json.RawMessage, error) {
	query := url.Values{
		"entity": {entity}, "epoch": {epoch},
		"from": {strconv.FormatUint(from, 10)}, "to": {strconv.FormatUint(to, 10)},
	}
	return get[json.RawMessage](ctx, c, "/windows?"+query.Encode())
}

func get[T Epoch | json.RawMessage](ctx context.Context, c *Client, path string) ([]T, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.url+path, nil)
	if err != nil {
		return nil, err
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the gateway's answer: %w", err)
	case resp.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the gateway answered %s: %.200s", resp.Status, strings.TrimSpace(string(secure.Redact(body, c.token))))
	case len(body) > maxAnswer:
		return nil, fmt.Errorf("the gateway's answer is over %d MiB", maxAnswer>>20)
	}
	var list []T
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, fmt.Errorf("reading the gateway's answer: %w", err)
	}
	return list, nil
}
