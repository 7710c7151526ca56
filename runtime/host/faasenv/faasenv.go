// Package faasenv connects a function to its broker and its Redis. Hosts use it;
// handlers do not.
package faasenv

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/skylark"
)

// Config says where a function's services are. Each may be left out.
type Config struct {
	BrokerURL string
	// BrokerContext is the URL of the JSON-LD @context that requests to the broker name.
	BrokerContext string
	BrokerAuth    BrokerAuth
	// CAFile holds the authorities to trust for the broker, and unless Skylark has its own for Redis and Elect.
	CAFile string
	// RedisURL is the home of per-entity state, so it must be the same wherever the function runs.
	RedisURL string
	// EntityTTL, if set, is how long an entity's state lasts after its last call.
	EntityTTL time.Duration
	// Skylark is where steps keep their outputs. Its Local is RedisURL by default, and its TLS is for both.
	Skylark skylark.Config
	Timeout time.Duration
	Setting func(function, name string) string
	Logger  *slog.Logger
}

// Open returns the environment, and a function that closes its connections. It
// dials nothing: a service that is down fails calls, not the start.
func (c Config) Open() (host.Env, func(), error) {
	broker, err := c.Broker()
	if err != nil {
		return host.Env{}, nil, err
	}
	env := host.Env{Broker: broker, Logger: c.Logger, Setting: c.Setting, Timeout: c.Timeout}
	c.Skylark.TLS.CA = cmp.Or(c.Skylark.TLS.CA, c.CAFile)
	c.Skylark.Local, c.Skylark.Logger = cmp.Or(c.Skylark.Local, c.RedisURL), cmp.Or(c.Skylark.Logger, c.Logger)
	if c.Skylark.Local == "" {
		return env, env.Broker.Close, nil
	}
	state, err := skylark.Open(c.Skylark)
	if err != nil {
		return host.Env{}, nil, err
	}
	env.Steps = stepStore{state}
	closeSteps := func() {
		env.Broker.Close()
		state.Close()
	}
	if c.RedisURL == "" {
		return env, closeSteps, nil
	}
	options, err := skylark.RedisOptions(c.RedisURL, c.Skylark.TLS)
	if err != nil {
		closeSteps()
		return host.Env{}, nil, err
	}
	home := redis.NewClient(options)
	env.Entities = entityStore{options.Addr, newTransactions(home), c.EntityTTL}
	return env, func() {
		closeSteps()
		_ = home.Close() // fails only if already closed
	}, nil
}
