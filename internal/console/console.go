// Package console is the web page of pipit dev and the proxy, and the routes that it reads.
//
// The page polls, and each answer is bounded. Nothing runs between requests, so a console
// that no one has open costs nothing. docs/console.md says what it shows, and what guards it.
package console

import (
	"net/http"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/pipit-fn/pipit/internal/bridgeclient"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/runtime/ngsild"
	"github.com/pipit-fn/pipit/runtime/skylark"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

// Path is where the page is.
const Path = "/console/"

// Sections are those of the configuration that the console reads besides the proxy's.
var Sections = []string{"broker", "bridge", "triggers"}

// Options are what a reload does not change.
type Options struct {
	Proxy *proxy.Proxy
	// Hosts are the names by which browsers may reach it, besides localhost and IP addresses.
	Hosts []string
	// Lab is nil except in pipit dev.
	Lab Lab
}

// Console is an [http.Handler] of / and of all under [Path]. It is safe for concurrent use.
type Console struct {
	Options
	handler  http.Handler
	site     atomic.Pointer[site]
	pictures pictures
	// requests has a token for each that is being answered, and heavy for the one that holds an image.
	requests, heavy chan struct{}
}

// site is one configuration, with clients of what it names. Each is nil if it names none.
type site struct {
	config.Config
	broker  *ngsild.Client
	redis   *redis.Client
	bridge  *bridgeclient.Client
	secrets secrets
	// plant is never nil, and outlasts a reload unless the broker or the tenant changes.
	plant *plant
}

// New connects to nothing. Close the console after use.
func New(c config.Config, options Options) (*Console, error) {
	if err := checkHosts(options.Hosts); err != nil {
		return nil, err
	}
	console := &Console{Options: options, requests: make(chan struct{}, maxRequests), heavy: make(chan struct{}, 1)}
	console.handler = console.guard(console.routes())
	return console, console.Reload(c)
}

// Reload replaces the configuration, unless the new one is wrong.
func (c *Console) Reload(configured config.Config) (err error) {
	s := &site{Config: configured, secrets: secretsOf(configured), plant: newPlant()}
	if old := c.site.Load(); old != nil && old.Broker.URL == s.Broker.URL && old.Broker.Tenant == s.Broker.Tenant {
		s.plant = old.plant
	}
	if s.broker, err = configured.BrokerClient(); err != nil {
		return err
	}
	if configured.Bridge.URL != "" {
		if s.bridge, err = bridgeclient.New(configured); err != nil {
			return err
		}
	}
	if configured.State.Redis != "" {
		options, err := skylark.RedisOptions(configured.State.Redis, configured.StateTLS())
		if err != nil {
			return err
		}
		options.PoolSize, options.MaxRetries, options.DialerRetries = 4, -1, 1 // the page asks again
		s.redis = redis.NewClient(options)
	}
	if old := c.site.Swap(s); old != nil {
		old.close()
	}
	return nil
}

// Close drops its connections.
func (c *Console) Close() { c.site.Load().close() }

func (s *site) close() {
	if s.broker.Close(); s.redis != nil {
		_ = s.redis.Close() // fails only if already closed
	}
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) { c.handler.ServeHTTP(w, r) }
