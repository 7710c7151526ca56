package proxy

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/host/workload"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/dispatch"
	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
	"github.com/pipit-fn/pipit/scheduler-proxy/provider"
)

const (
	defaultTimeout     = 30 * time.Second
	maxTimeout         = 10 * time.Minute
	defaultMaxInFlight = 4096
)

// Config is what a proxy needs. Only Providers must be set.
type Config struct {
	// Providers that look equally good are tried in this order, so list the nearest first.
	Providers []provider.Config
	// Functions need be listed only to change their defaults, or to have metrics of their own.
	Functions []Function
	// Workflows need State.
	Workflows []Workflow
	State     State
	// Lease is how long a run waits for a replica that has died. The default is 4 seconds.
	Lease time.Duration
	// Policy is the shipped DQN if nil. No other proxy may use it.
	Policy policy.Policy
	// Learn has the DQN go on learning from the calls, and keep its weights in the folder Data.
	Learn bool
	Data  string
	// MaxInFlight bounds the calls under way. The default is 4,096.
	MaxInFlight int
	Budgets     Budgets
	// Limits are those of [Proxy.Serve]. A reload does not change them.
	Limits workload.Limits
	// Token, if set, is required of callers over HTTP as a bearer token.
	Token string
	// Logger is [slog.Default] if nil. A reload does not change it.
	Logger *slog.Logger
	// Tracer, if set, gives calls, attempts and runs their spans. Nor does a reload change that.
	Tracer *trace.Tracer
}

// Budgets bound the extra attempts, each as a share of a function's calls. 0 allows none, and nil is the default.
type Budgets struct {
	// Retries follow failures in which the handler may have run. The default is 0.2, and ten a second come on top.
	Retries *float64 `yaml:"retries"`
	// Hedges run beside attempts that are late or at risk. The default is 0.4.
	Hedges *float64 `yaml:"hedges"`
	// WarmUps keep other providers warm and measured. The default is 0.1.
	WarmUps *float64 `yaml:"warmUps"`
}

// Validate reports a share that is not between 0 and 1.
func (b Budgets) Validate() error {
	_, err := b.resolve()
	return err
}

func (b Budgets) resolve() (dispatch.Budgets, error) {
	all := dispatch.DefaultBudgets
	err := cmp.Or(share("retries", b.Retries, &all.Retries), share("hedges", b.Hedges, &all.Hedges), share("warmUps", b.WarmUps, &all.WarmUps))
	return all, err
}

// share replaces a default, if a value is given.
func share(name string, given, target *float64) error {
	if given == nil {
		return nil
	}
	if *target = *given; !(*given >= 0 && *given <= 1) {
		return fmt.Errorf("%s is %v; want from 0 to 1", name, *given)
	}
	return nil
}

// Function says how one function's calls are treated.
type Function struct {
	Name string `yaml:"name"`
	// Idempotent lets a call run more than once: after a failure, as a hedge, or to measure another provider.
	Idempotent bool `yaml:"idempotent"`
	// OneAtATime lets it run again only after a failure.
	OneAtATime bool         `yaml:"oneAtATime"`
	Label      policy.Label `yaml:"label"`
	Weights    Weights      `yaml:"weights"`
	// Timeout bounds a call, all attempts together. The default is 30 seconds.
	Timeout time.Duration `yaml:"timeout"`
	// Attempts bounds a call's attempts. By default it may run four times, and any number of providers may refuse it.
	Attempts int `yaml:"attempts"`
}

// Weights replace those of a label, where they are not nil. [policy.Weights] says what each weighs.
type Weights struct {
	Latency *float64 `yaml:"latency"`
	Failure *float64 `yaml:"failure"`
	Price   *float64 `yaml:"price"`
	Load    *float64 `yaml:"load"`
}

func (f Function) weights() (policy.Weights, error) {
	w, err := f.Label.Weights()
	given := f.Weights
	if bad := cmp.Or(share("latency", given.Latency, &w.Latency), share("failure", given.Failure, &w.Failure),
		share("price", given.Price, &w.Price), share("load", given.Load, &w.Load)); err == nil && bad != nil {
		err = fmt.Errorf("the weight %w", bad)
	} else if err == nil && w == (policy.Weights{}) {
		err = errors.New("every weight is 0, so no provider is better than another")
	}
	return w, err
}

// Validate reports the first thing wrong with the function.
func (f Function) Validate() error {
	switch _, err := f.weights(); {
	case err != nil:
		return err
	case f.Timeout < 0 || f.Timeout > maxTimeout:
		return fmt.Errorf("timeout is %s; want up to %s", f.Timeout, maxTimeout)
	case f.Attempts < 0 || f.Attempts > dispatch.MaxProviders:
		return fmt.Errorf("attempts is %d; want from 1 to %d", f.Attempts, dispatch.MaxProviders)
	}
	return host.CheckName(f.Name)
}

func (c Config) validate() error {
	switch count := len(c.Providers); {
	case count == 0:
		return errors.New("no provider is configured; add one under providers")
	case count > dispatch.MaxProviders:
		return fmt.Errorf("%d providers are configured; the most is %d", count, dispatch.MaxProviders)
	case c.MaxInFlight < 0:
		return fmt.Errorf("maxInFlight is %d; want a positive number", c.MaxInFlight)
	case c.Lease != 0 && c.Lease < 100*time.Millisecond:
		return fmt.Errorf("the lease is %s; want at least 100ms", c.Lease)
	}
	for i, p := range c.Providers {
		if slices.ContainsFunc(c.Providers[:i], func(other provider.Config) bool { return other.Name == p.Name }) {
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
	for i, w := range c.Workflows {
		if err := w.Validate(); err != nil {
			return fmt.Errorf("workflow %s: %w", w.Name, err)
		}
		if slices.ContainsFunc(c.Workflows[:i], func(other Workflow) bool { return other.Name == w.Name }) {
			return fmt.Errorf("the workflow %s is listed twice", w.Name)
		}
	}
	return nil
}
