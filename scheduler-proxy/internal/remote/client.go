// Package remote is the client for one place where functions run: Nuclio,
// OpenFaaS, Knative, Lambda or any HTTP server.
//
// It sends a call once and says how that ended, above all whether the handler
// can have run. Where a call goes, and whether it goes elsewhere next, is for
// the router to decide.
package remote

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"sync/atomic"

	"github.com/pipit-fn/pipit/runtime/host/secure"
)

// Client calls one provider. It is safe for concurrent use.
type Client struct {
	config    Config
	endpoints endpoints
	auth      *secure.Rotating[credentials]
	tls       *tls.Config
	pool      pool
	polls     []poll
	// stamps is set once the provider has shown itself to be an OpenFaaS gateway
	// that marks every answer that it relays.
	stamps atomic.Bool
}

// Open checks the configuration and reads the files that it names. It connects to nothing.
func Open(config Config) (*Client, error) {
	c := &Client{config: config, pool: pool{life: idleLife, limit: cmp.Or(config.MaxInFlight, DefaultMaxInFlight)}}
	if err := c.open(); err != nil {
		return nil, fmt.Errorf("provider %s: %w", config.Name, err)
	}
	return c, nil
}

func (c *Client) open() (err error) {
	if err = c.config.Validate(); err != nil {
		return err
	}
	if c.endpoints, err = c.config.endpoints(); err != nil {
		return err
	}
	if c.config.Auth.AWS.signs() {
		for e := range c.endpoints.all {
			if e.region, err = c.config.Auth.AWS.regionOf(e.address.fill("function")); err != nil {
				return err
			}
		}
	}
	if c.auth, err = c.config.Auth.open(); err != nil {
		return err
	}
	if c.tls, err = c.config.TLS.open(); err != nil {
		return err
	}
	c.polls, err = c.config.polls()
	return err
}

// Serves reports whether the function has a URL here. It may still not be deployed.
func (c *Client) Serves(function string) bool { return c.endpoints.of(function) != nil }

// WarmPath returns the path under a function that wakes it without running its
// handler: the configured one, or else the platform's own, or else "".
func (c *Client) WarmPath() string { return cmp.Or(c.config.WarmPath, warmPaths[c.config.Kind]) }

// Close closes the idle connections. Exchanges under way, and any started later,
// still finish, and then close theirs.
func (c *Client) Close() { c.pool.close() }
