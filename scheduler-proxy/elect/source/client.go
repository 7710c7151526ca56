package source

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/runtime/host/secure"
)

const requestTimeout = 10 * time.Second

// Access is how the site's other services are called. The zero one sends no token, and trusts the system's authorities.
type Access struct {
	Token string
	TLS   *tls.Config
}

// newClient follows no redirect and uses no proxy, so that a token goes only where it is meant to.
func newClient(config *tls.Config) *http.Client {
	return &http.Client{
		Timeout:       requestTimeout,
		Transport:     &http.Transport{TLSClientConfig: config, MaxIdleConnsPerHost: 1, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// baseURL checks the URL of a service, and returns it ready for a route to be added.
func baseURL(what, address string) (string, error) {
	return strings.TrimRight(address, "/"), listen.CheckURL("the URL of "+what, address)
}

// statusError is an answer other than 200.
type statusError struct {
	url, cause string
	status     int
}

func (e *statusError) Error() string {
	return fmt.Sprintf("%s answers %d: %.300s", e.url, e.status, cmp.Or(e.cause, http.StatusText(e.status)))
}

// get returns a body of at most limit bytes, and its header.
func get(ctx context.Context, client *http.Client, url, token string, limit int64) ([]byte, http.Header, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, nil, err
	}
	request.Header.Set("Accept", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		var body struct{ Error, Message string }                               // as Pipit and Kubernetes put it
		_ = json.NewDecoder(io.LimitReader(response.Body, 4096)).Decode(&body) // the status must do without
		return nil, nil, &statusError{url, string(secure.Redact([]byte(cmp.Or(body.Error, body.Message)), token)), response.StatusCode}
	}
	body, err := readAll(url, response.Body, limit)
	return body, response.Header, err
}

func getJSON[T any](ctx context.Context, client *http.Client, url, token string, limit int64) (value T, err error) {
	data, _, err := get(ctx, client, url, token, limit)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(data, &value); err != nil {
		return *new(T), fmt.Errorf("%s does not answer the JSON that it should: %w", url, err)
	}
	return value, nil
}
