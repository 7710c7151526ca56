package config

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/pipit-fn/pipit/runtime/skylark"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

// State is where functions keep state, and the proxy its runs.
type State struct {
	proxy.State `yaml:",inline"`
}

// Validate checks the URLs and the files.
func (s State) Validate() error {
	encrypted := func(url string) bool { return strings.Contains(strings.ToLower(url), "rediss://") }
	if s.TLS != (skylark.TLS{}) && !encrypted(s.Redis) && !slices.ContainsFunc(s.Nodes, encrypted) && !strings.HasPrefix(s.Elect, "https://") {
		return errors.New("tls is set, but nothing would be encrypted; start the URLs with rediss://")
	}
	c := s.Skylark("")
	c.Local = cmp.Or(c.Local, "redis://localhost") // pipit dev supplies one
	client, err := skylark.Open(c)
	if err == nil {
		client.Close()
	}
	return err
}

// StateTLS returns the files for Redis. Its authority is the site's, unless it has its own.
func (c Config) StateTLS() skylark.TLS {
	files := c.State.TLS
	files.CA = cmp.Or(files.CA, c.TLS.CAFile)
	return files
}
