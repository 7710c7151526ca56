package proxy

import (
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
)

const (
	defaultTimeout = 30 * time.Second
	maxTimeout     = 10 * time.Minute
	// placeholder in a provider's URL stands for the function's name.
	placeholder = "{function}"
)

// Config is what a proxy needs.
type Config struct {
	// Providers that look equally good are tried in this order, so list the nearest first.
	Providers []Provider
	// Functions need be listed only to change their defaults.
	Functions []Function
	// Policy is the shipped DQN if nil.
	Policy policy.Policy
	// Token, if set, is required of callers as a bearer token.
	Token  string
	Logger *slog.Logger
}

// Kind is how a provider is called.
type Kind string

// The kinds of provider.
const (
	// OpenFaaS is a gateway, which serves /function/NAME under its URL.
	OpenFaaS Kind = "openfaas"
	// Nuclio is a function's own port, or the scale-from-zero proxy before it.
	Nuclio Kind = "nuclio"
	// HTTP is any server, called at its URL.
	HTTP Kind = "http"
)

// Provider is a place where functions run.
type Provider struct {
	Name string `yaml:"name"`
	Kind Kind   `yaml:"kind"`
	// URL may hold {function}, which stands for the function's name.
	URL string `yaml:"url"`
	// KeepWarm is how long the provider keeps an idle function. The default is for ever.
	KeepWarm time.Duration `yaml:"keepWarm"`
}

// Validate reports the first thing wrong with the provider.
func (p Provider) Validate() error {
	u, err := url.Parse(p.address("name"))
	switch {
	case p.Name == "" || strings.ContainsFunc(p.Name, func(r rune) bool { return r < ' ' }):
		return errors.New("a provider needs a name, on one line")
	case !slices.Contains([]Kind{OpenFaaS, Nuclio, HTTP}, p.Kind):
		return fmt.Errorf("kind is %q; want openfaas, nuclio or http", p.Kind)
	case err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" || u.RawQuery != "" || u.Fragment != "":
		return errors.New("url must look like http://127.0.0.1:9001, with no query")
	case p.KeepWarm < 0:
		return fmt.Errorf("keepWarm is %s; want a positive duration", p.KeepWarm)
	}
	return nil
}

// address returns the URL of a function, with no slash at its end.
func (p Provider) address(function string) string {
	address := strings.TrimRight(strings.ReplaceAll(p.URL, placeholder, function), "/")
	if p.Kind == OpenFaaS && !strings.Contains(p.URL, placeholder) {
		address += "/function/" + function
	}
	return address
}

// Function says how one function's calls are treated.
type Function struct {
	Name string `yaml:"name"`
	// Idempotent lets a call go to another provider even if the first may have run it.
	Idempotent bool `yaml:"idempotent"`
	// Label is low-latency, no-fail or low-cost. The variant 1 reward is the same for all three.
	Label string `yaml:"label"`
	// Timeout bounds a call, all attempts together. The default is 30 seconds.
	Timeout time.Duration `yaml:"timeout"`
}

// Validate reports the first thing wrong with the function.
func (f Function) Validate() error {
	switch {
	case !slices.Contains([]string{"", "low-latency", "no-fail", "low-cost"}, f.Label):
		return fmt.Errorf("label is %q; want low-latency, no-fail or low-cost", f.Label)
	case f.Timeout < 0 || f.Timeout > maxTimeout:
		return fmt.Errorf("timeout is %s; want up to %s", f.Timeout, maxTimeout)
	}
	return faas.CheckName(f.Name)
}

func (c Config) validate() error {
	if len(c.Providers) == 0 {
		return errors.New("no provider is configured; add one under providers")
	}
	for i, p := range c.Providers {
		if err := p.Validate(); err != nil {
			return fmt.Errorf("provider %s: %w", p.Name, err)
		}
		if slices.ContainsFunc(c.Providers[:i], func(other Provider) bool { return other.Name == p.Name }) {
			return fmt.Errorf("two providers are named %s", p.Name)
		}
	}
	for i, f := range c.Functions {
		if err := f.Validate(); err != nil {
			return fmt.Errorf("function %s: %w", f.Name, err)
		}
		if slices.ContainsFunc(c.Functions[:i], func(other Function) bool { return other.Name == f.Name }) {
			return fmt.Errorf("the function %s is listed twice", f.Name)
		}
	}
	return nil
}
