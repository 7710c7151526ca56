package config

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/internal/textfile"
	"github.com/pipit-fn/pipit/runtime/host/workload"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
)

// ProxySections are those that the scheduler-proxy reads.
var ProxySections = []string{"proxy", "providers", "functions", "state", "workflows"}

// Proxy is the scheduler-proxy.
type Proxy struct {
	// URL is where the bridge reaches it.
	URL string `yaml:"url"`
	// Policy names a variant of the DQN, or a rule.
	Policy string `yaml:"policy"`
	// Weights is a file from pipit scheduler train, in place of the shipped ones.
	Weights     string        `yaml:"weights"`
	Learn       bool          `yaml:"learn"`
	MaxInFlight int           `yaml:"maxInFlight"`
	Budgets     proxy.Budgets `yaml:"budgets"`
	Lease       time.Duration `yaml:"lease"`
	// MaxBody is the size of the largest request's body. The default is 64MiB.
	MaxBody spool.Size `yaml:"maxBody"`
	// BodyMemory bounds the bodies that it holds at once. The default is four times MaxBody.
	BodyMemory spool.Size `yaml:"bodyMemory"`
	// MaxConnections bounds its callers' connections. The default is 10,000.
	MaxConnections int `yaml:"maxConnections"`
}

// Validate checks the policy's name and the limits.
func (p Proxy) Validate() (err error) {
	if p.MaxBody > 1<<30 {
		return fmt.Errorf("maxBody is %s; want up to 1GiB", p.MaxBody)
	} else if p.MaxConnections < 0 || p.MaxConnections > 200_000 {
		return fmt.Errorf("maxConnections is %d; want from 1 to 200000", p.MaxConnections)
	}
	if p.Policy != "" {
		_, err = policy.Named(p.Policy)
	}
	return err
}

// Function is how the proxy treats a function, and the settings that pipit dev gives it.
type Function struct {
	proxy.Function `yaml:",inline"`
	Settings       map[string]string `yaml:"settings"`
}

// Setting returns one of a function's, or "".
func (c Config) Setting(function, name string) string {
	if i := slices.IndexFunc(c.Functions, func(f Function) bool { return f.Name == function }); i >= 0 {
		return c.Functions[i].Settings[name]
	}
	return ""
}

// HasWorkflow reports whether one of that name is listed.
func (c Config) HasWorkflow(name string) bool {
	return slices.ContainsFunc(c.Workflows, func(w proxy.Workflow) bool { return w.Name == name })
}

// ProxyConfig returns what the scheduler-proxy needs, with any weights loaded.
func (c Config) ProxyConfig(data string, logger *slog.Logger) (config proxy.Config, err error) {
	config = proxy.Config{
		Providers: c.Providers, Learn: c.Proxy.Learn, Data: data, MaxInFlight: c.Proxy.MaxInFlight, Budgets: c.Proxy.Budgets,
		Workflows: c.Workflows, State: c.State.State, Lease: c.Proxy.Lease, Token: c.Token, Logger: logger,
		Limits: workload.Limits{MaxBody: int64(c.Proxy.MaxBody), BodyMemory: int64(c.Proxy.BodyMemory), Connections: c.Proxy.MaxConnections},
	}
	config.State.TLS = c.StateTLS()
	for _, f := range c.Functions {
		config.Functions = append(config.Functions, f.Function)
	}
	switch {
	case c.Proxy.Weights != "":
		if config.Policy, err = c.Proxy.loadWeights(); err != nil {
			err = fmt.Errorf("proxy.weights: %w", err)
		}
	case c.Proxy.Policy != "":
		config.Policy, err = policy.Named(c.Proxy.Policy)
	}
	return config, err
}

func (p Proxy) loadWeights() (policy.Policy, error) {
	text, err := textfile.Read(p.Weights)
	if err != nil {
		return nil, err
	}
	loaded, err := policy.Load(text)
	if err == nil && p.Policy != "" && p.Policy != string(loaded.Variant) {
		err = errors.New("they are for " + string(loaded.Variant) + ", but proxy.policy is " + p.Policy)
	}
	return loaded, err
}

// ReloadProxy gives a proxy the configuration.
func (c Config) ReloadProxy(p *proxy.Proxy, data string) error {
	config, err := c.ProxyConfig(data, nil)
	if err != nil {
		return err
	}
	return p.Reload(config)
}
