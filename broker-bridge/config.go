package bridge

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const defaultPatience, defaultRetryFor = 10 * time.Minute, 10 * time.Minute

// Settings is the bridge's section of the configuration.
type Settings struct {
	// URL is where the broker reaches the bridge.
	URL string `yaml:"url"`
	// Gateways are the URLs of those that are asked for missed windows. No other is ever dialled.
	Gateways []string `yaml:"gateways"`
	// Patience is how long an event waits for earlier ones while their gateway is away: ten minutes by default.
	Patience time.Duration `yaml:"patience"`
	Spool    spool.Limits  `yaml:"spool"`
}

// Validate reports the first thing wrong with the settings.
func (s Settings) Validate() error {
	for _, gateway := range s.Gateways {
		if err := listen.CheckURL("a gateway's URL", gateway); err != nil {
			return err
		}
	}
	if s.Patience < 0 {
		return errors.New("patience cannot be negative")
	}
	return s.Spool.Validate()
}

// Config is what a bridge needs.
type Config struct {
	Settings
	Triggers []Trigger
	Broker   *ngsild.Client
	ProxyURL string
	// Token is sent to the proxy and the gateways, and guards the bridge's own routes. Notifications
	// must carry a secret derived from it, since anyone who can read the broker can read that secret.
	Token string
	// CAFile holds the authorities to trust for the proxy and the gateways, in place of the system's.
	CAFile string
	// Data is the folder in which the bridge makes its own, bridge.
	Data   string
	Logger *slog.Logger
	// Tracer may be nil.
	Tracer *trace.Tracer

	trust *tls.Config // from CAFile
}

func (c Config) validate() error {
	if len(c.Triggers) == 0 {
		return errors.New("no trigger is configured; add one under triggers")
	}
	if c.Broker == nil {
		return ngsild.ErrNoBroker
	}
	named := map[string]bool{}
	for _, t := range c.Triggers {
		if err := t.Validate(); err != nil {
			return fmt.Errorf("trigger %s: %w", t.Name, err)
		} else if named[t.Name] {
			return fmt.Errorf("two triggers are named %s", t.Name)
		}
		named[t.Name] = true
	}
	return cmp.Or(listen.CheckURL("bridge.url", c.URL), listen.CheckURL("proxy.url", c.ProxyURL), c.Validate())
}
