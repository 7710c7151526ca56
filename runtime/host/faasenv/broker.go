package faasenv

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"
	"unicode"

	"github.com/pipit-fn/pipit/runtime/host/secure"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// BrokerAuth is what an authenticating proxy before the broker asks for.
type BrokerAuth struct {
	// Token is sent as a bearer token. TokenFile is read again every few seconds, so it may rotate.
	Token     string `yaml:"token"`
	TokenFile string `yaml:"tokenFile"`
	// Headers are sent with each request.
	Headers map[string]string `yaml:"headers"`
}

// Validate reads no file, and shows no secret.
func (a BrokerAuth) Validate() error {
	if a.Token != "" && a.TokenFile != "" {
		return errors.New("the broker's token is given both in place and as a file; keep one")
	} else if strings.ContainsFunc(strings.TrimSpace(a.Token), unicode.IsControl) {
		return errors.New("the broker's token must be on one line")
	}
	foreign := func(r rune) bool {
		return r > '~' || r != '-' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
	}
	for name, value := range a.Headers {
		switch value = strings.TrimSpace(value); {
		case name == "" || strings.ContainsFunc(name, foreign) || value == "" || strings.ContainsFunc(value, unicode.IsControl):
			return errors.New("each of the broker's headers must be like Name: value, on one line")
		case strings.EqualFold(name, "Authorization") && a.Token+a.TokenFile != "":
			return errors.New("there is one Authorization header; keep either it or the broker's token")
		}
	}
	return nil
}

func (a BrokerAuth) read() (header *http.Header, err error) {
	header = &http.Header{}
	for name, value := range a.Headers {
		header.Set(name, strings.TrimSpace(value))
	}
	token := strings.TrimSpace(a.Token)
	if a.TokenFile != "" {
		if token, err = secure.ReadSecret(a.TokenFile); err != nil {
			return nil, fmt.Errorf("the broker's token: %w", err)
		}
	}
	if token != "" {
		header.Set("Authorization", "Bearer "+token)
	}
	return header, nil
}

// Broker returns a client of the broker, or nil if there is none. It follows no redirect, so
// the credentials reach no other server.
func (c Config) Broker() (*ngsild.Client, error) {
	if c.BrokerURL == "" {
		return nil, nil
	}
	trust, trustErr := secure.Trust(c.CAFile)
	headers, headersErr := secure.NewRotating(c.BrokerAuth.read)
	if err := cmp.Or(c.BrokerAuth.Validate(), trustErr, headersErr); err != nil {
		return nil, err
	}
	broker, err := ngsild.NewClient(c.BrokerURL, &http.Client{
		Timeout: 10 * time.Second,
		Transport: authenticated{&http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute,
		}, headers},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	})
	if err != nil {
		return nil, err
	}
	return broker.WithLDContext(c.BrokerContext)
}

// authenticated adds headers to each request, and takes their values out of a failure's body, which gets logged.
type authenticated struct {
	*http.Transport
	headers *secure.Rotating[http.Header]
}

func (a authenticated) RoundTrip(req *http.Request) (*http.Response, error) {
	const maxFailure = 1 << 20
	if headers := *a.headers.Get(); len(headers) > 0 {
		req = req.Clone(req.Context())
		for name, values := range headers {
			req.Header[name] = values
		}
	}
	resp, err := a.Transport.RoundTrip(req)
	if err != nil || resp.StatusCode < http.StatusMultipleChoices {
		return resp, err
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxFailure)) // the status must do without
	_ = resp.Body.Close()
	secrets := []string{req.Header.Get("Authorization")} // also that of a login in the URL
	for _, values := range *a.headers.Get() {
		secrets = append(secrets, values...)
	}
	resp.Body = io.NopCloser(bytes.NewReader(secure.Redact(body, secrets...)))
	return resp, nil
}
