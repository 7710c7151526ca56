package main

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// reach returns a client of a broker that has just answered. Only pipit dev's gets
// the token, and only when it asks: a real broker would pass it on to its subscribers.
func (o *order) reach(ctx context.Context, c config.Config) (*ngsild.Client, error) {
	configured := c.Broker.URL
	if c.Broker.URL = cmp.Or(o.url, configured, devURL(c)); c.Broker.URL != configured {
		c.Broker.Auth = faasenv.BrokerAuth{} // they are the configured one's
	}
	broker, err := c.BrokerClient()
	if err != nil {
		return nil, err
	}
	err = probe(ctx, broker)
	if refusal, ok := errors.AsType[*ngsild.Error](err); ok && strings.Contains(refusal.Detail, listen.NeedsToken) && c.Token != "" && c.Broker.URL != configured {
		broker.Close()
		c.Broker.Auth.Token = c.Token
		if broker, err = c.BrokerClient(); err != nil {
			return nil, err
		}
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
