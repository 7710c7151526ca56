package remote

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Kind is how a provider is called.
type Kind string

// The kinds of provider.
const (
	// OpenFaaS is a gateway, which serves /function/NAME under its URL.
	OpenFaaS Kind = "openfaas"
	// Nuclio is a function's own port, or the scale-from-zero proxy before it.
	Nuclio Kind = "nuclio"
	// Knative is a service's own URL, or an ingress that routes by Host.
	Knative Kind = "knative"
	// Lambda is AWS Lambda's function URLs.
	Lambda Kind = "lambda"
	// HTTP is any server, called at its URL.
	HTTP Kind = "http"
)

// DefaultMaxInFlight stands for a MaxInFlight of zero.
const DefaultMaxInFlight = 1024

// warmPaths are answered by the platform's part of an instance, whatever the handler.
var warmPaths = map[Kind]string{OpenFaaS: "/_/health", Nuclio: "/__internal/health"}

var namespacePattern = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$`)

// Config describes a provider.
type Config struct {
	Name string `yaml:"name"`
	Kind Kind   `yaml:"kind"`
	// URL may hold {function}, which stands for the function's name. A login in it is sent as basic auth.
	URL string `yaml:"url"`
	// URLs gives functions whole URLs of their own. Without URL, no other function is served here.
	URLs map[string]string `yaml:"urls"`
	// Host replaces URL's host in the Host header and as the TLS server name. It may hold {function}.
	Host string `yaml:"host"`
	// Namespace is where the platform keeps the functions.
	Namespace string `yaml:"namespace"`
	// Node is where it lies in Skylark's topology. The default is Name.
	Node string `yaml:"node"`

	// KeepWarm is how long the provider keeps an idle function. By default that is learnt from the calls.
	KeepWarm time.Duration `yaml:"keepWarm"`
	// Edge lets functions that must stay at the edge run here.
	Edge bool `yaml:"edge"`
	// Price is what a call costs here, in any unit.
	Price float64 `yaml:"price"`
	// MaxInFlight is how many calls the router may have under way here, and so how many connections stay open.
	MaxInFlight int `yaml:"maxInFlight"`
	// WarmPath is a path under a function that wakes it without running its handler.
	WarmPath string `yaml:"warmPath"`

	// Auth and TLS are for calls only. Status and Load have their own, since a
	// platform hands a call's credentials on to the function.
	Auth   Auth   `yaml:"auth"`
	TLS    TLS    `yaml:"tls"`
	Status Status `yaml:"status"`
	Load   Load   `yaml:"load"`
}

// Validate reports the first thing wrong with the provider. It reads no file and shows no secret.
func (c Config) Validate() error {
	switch {
	case c.Name == "" || hasControl(c.Name) || !utf8.ValidString(c.Name):
		return errors.New("a provider needs a name, on one line")
	case !slices.Contains([]Kind{OpenFaaS, Nuclio, Knative, Lambda, HTTP}, c.Kind):
		return fmt.Errorf("kind is %q; want openfaas, nuclio, knative, lambda or http", c.Kind)
	case c.KeepWarm < 0:
		return fmt.Errorf("keepWarm is %s; want a positive duration", c.KeepWarm)
	case c.Price < 0 || math.IsNaN(c.Price) || math.IsInf(c.Price, 0):
		return fmt.Errorf("price is %v; want a finite number, zero or more", c.Price)
	case c.MaxInFlight < 0:
		return fmt.Errorf("maxInFlight is %d; want a positive number", c.MaxInFlight)
	case checkPath([]byte(c.WarmPath)) != nil || strings.ContainsAny(c.WarmPath, "?#"):
		return fmt.Errorf("warmPath is %q; want a path such as /_/health, with no query and no dot segment", c.WarmPath)
	case c.Namespace != "" && (c.Kind == Lambda || c.Kind == HTTP):
		return fmt.Errorf("the kind %s has no namespaces; remove namespace", c.Kind)
	case c.Namespace != "" && !namespacePattern.MatchString(c.Namespace):
		return fmt.Errorf("namespace is %q; want up to 63 lower-case letters, digits and hyphens", c.Namespace)
	case c.Auth.AWS.signs() && c.Kind != Lambda:
		return errors.New("auth.aws signs calls to Lambda; set kind to lambda, or remove it")
	}
	all, err := c.endpoints()
	if err != nil {
		return err
	}
	var login, secure bool
	for e := range all.all {
		login, secure = login || e.login != "", secure || e.secure
	}
	if err := cmp.Or(c.Auth.validate(login), c.TLS.validate(secure)); err != nil {
		return err
	}
	if err := c.Status.validate(c.Kind); err != nil {
		return fmt.Errorf("status: %w", err)
	}
	if err := c.Load.validate(); err != nil {
		return fmt.Errorf("load: %w", err)
	}
	return nil
}

func hasControl(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r == 0x7f })
}
