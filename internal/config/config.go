// Package config reads pipit.yaml.
package config

import (
	"errors"
	"io/fs"
	"slices"
	"strings"
	"unicode"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/textfile"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
	"github.com/pipit-fn/pipit/scheduler-proxy/provider"
)

// Sections are all that a file can have, besides token and tls, which every command reads.
var Sections = []string{"broker", "state", "proxy", "gateway", "bridge", "machines", "triggers", "providers", "functions", "workflows"}

// DefaultData is the folder in which a service stores what it must keep.
const DefaultData = "pipit-data"

// Config is the whole file. Each top-level key is a section.
type Config struct {
	// Token guards every service. PIPIT_TOKEN is the default.
	Token     string            `yaml:"token"`
	TLS       TLS               `yaml:"tls"`
	Broker    Broker            `yaml:"broker"`
	State     State             `yaml:"state"`
	Proxy     Proxy             `yaml:"proxy"`
	Gateway   gateway.Settings  `yaml:"gateway"`
	Bridge    bridge.Settings   `yaml:"bridge"`
	Machines  []gateway.Machine `yaml:"machines"`
	Triggers  []bridge.Trigger  `yaml:"triggers"`
	Providers []provider.Config `yaml:"providers"`
	Functions []Function        `yaml:"functions"`
	Workflows []proxy.Workflow  `yaml:"workflows"`
}

// missingError is [fs.ErrNotExist], in other words.
type missingError string

func (e missingError) Error() string {
	return "no configuration at " + string(e) + "; name one with --config"
}
func (missingError) Unwrap() error { return fs.ErrNotExist }

// Load reads the given sections of a file, and token and tls. Other sections must have
// known names, but may hold anything, such as variables that are set only elsewhere.
func Load(path string, sections ...string) (Config, error) {
	c, _, err := Watch(path, sections...)
	return c, err
}

func read(path string) (string, error) {
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = missingError(path)
	}
	return text, err
}

// Parse is [Load] for text that came from elsewhere. Errors name that source.
func Parse(source, text string, sections ...string) (Config, error) {
	var c Config
	if err := decode(source, text, &c, append(slices.Clip(sections), "token", "tls")); err != nil {
		return Config{}, err
	}
	for i, t := range c.Triggers {
		c.Triggers[i] = WithReminders(t)
	}
	return c.WithEnvironment()
}

// WithEnvironment fills in the token and the files for TLS from their variables, where c has none, and checks them.
func (c Config) WithEnvironment() (_ Config, err error) {
	if c.TLS, err = c.TLS.withEnvironment(); err != nil {
		return c, err
	}
	if c.Token == "" {
		if c.Token, err = faasenv.Secret("PIPIT_TOKEN"); err != nil {
			return c, err
		}
	}
	c.Token = strings.TrimSpace(c.Token) // secret files end in a newline
	if strings.ContainsFunc(c.Token, unicode.IsControl) {
		return c, errors.New("the token must be one line of text")
	}
	return c, nil
}
