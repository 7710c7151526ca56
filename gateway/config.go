package gateway

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	defaultKeep = time.Hour
	// defaultMaxRequest is Orion-LD's default limit.
	defaultMaxRequest, leastMaxRequest Size = 1 << 20, 4 << 10
)

// Config is what a gateway needs.
type Config struct {
	Settings
	Machines []Machine
	Broker   *ngsild.Client
	// Data is the folder under which it keeps one of its own.
	Data string
	// Token guards its routes.
	Token  string
	Logger *slog.Logger
	// Tracer may be nil.
	Tracer *trace.Tracer
}

// Settings are the gateway's own.
type Settings struct {
	// URL is where the broker and the bridge reach it.
	URL   string `yaml:"url"`
	Spool Spool  `yaml:"spool"`
	// Keep is how long windows stay in the spool after the broker has had them. The default is an hour.
	Keep time.Duration `yaml:"keep"`
	// MaxRequest is the broker's limit on a request. The default is 1MiB.
	MaxRequest Size `yaml:"maxRequest"`
}

type (
	// Spool bounds the use of the disk.
	Spool = spool.Limits
	// Size is a number of bytes.
	Size = spool.Size
)

// Validate reports the first thing wrong with the settings.
func (s Settings) Validate() error {
	switch err := listen.CheckURL("url", s.URL); {
	case s.URL != "" && err != nil:
		return err
	case s.Keep < 0:
		return fmt.Errorf("keep is %s; want a time such as 1h", s.Keep)
	case s.maxRequest() < leastMaxRequest:
		return fmt.Errorf("maxRequest is %s; want at least %s", s.MaxRequest, leastMaxRequest)
	}
	return s.Spool.Validate()
}

func (s Settings) maxRequest() Size { return cmp.Or(s.MaxRequest, defaultMaxRequest) }

// admit refuses a machine whose writes would not fit.
func (s Settings) admit(m Machine) error {
	whole, largest := m.writeSize()
	if largest > s.maxRequest() {
		return fmt.Errorf("one sensor's window of %d could pass the broker's limit of %s a request; shorten the window, aggregate it, or raise gateway.maxRequest", m.slots(), s.maxRequest())
	}
	if whole > s.Spool.MaxAppend()/2 {
		return fmt.Errorf("its windows could take %s together, which is too much for the spool; raise gateway.spool.size", whole)
	}
	return nil
}
