package main

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// reach returns a client of a broker that has just answered. Only pipit dev's gets
// the token, and only when it asks: a real broker would pass it on to its subscribers.
func (o *order) reach(ctx context.Context, c config.Config) (*ngsild.Client, error) {
	configured := c.Broker.URL
	c.Broker.URL = cmp.Or(o.url, configured, devURL)
	broker, err := c.Broker.Client()
	if err != nil {
		return nil, err
	}
	err = probe(ctx, broker)
	if refusal, ok := errors.AsType[*ngsild.Error](err); ok && refusal.Status == http.StatusUnauthorized && c.Token != "" && c.Broker.URL != configured {
		broker.Close()
		broker, _ = ngsild.NewClient(c.Broker.URL, &http.Client{ // the URL has been checked
			Transport:     bearer{c.Token, &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		})
		broker = broker.WithTenant(c.Broker.Tenant)
		err = probe(ctx, broker)
	}
	if err != nil {
		broker.Close()
	}
	return broker, err
}

func probe(ctx context.Context, broker *ngsild.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if _, err := broker.Entity(ctx, "urn:ngsi-ld:Command:none"); !errors.Is(err, ngsild.ErrNotFound) {
		return err
	}
	return nil
}

type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(r)
}
