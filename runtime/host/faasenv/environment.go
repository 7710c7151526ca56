package faasenv

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pipit-fn/pipit/runtime/host/secure"
	"github.com/pipit-fn/pipit/runtime/internal/variables"
	"github.com/pipit-fn/pipit/runtime/skylark"
)

// FromEnvironment reads PIPIT_BROKER_URL and PIPIT_STATE_REDIS, each a [Secret];
// PIPIT_BROKER_CONTEXT; the broker's credentials; PIPIT_TLS_CA; Skylark's variables; PIPIT_TIMEOUT, or else OpenFaaS's exec_timeout or
// write_timeout; and each setting from its [Variable].
func FromEnvironment() (Config, error) {
	broker, brokerErr := Secret("PIPIT_BROKER_URL")
	auth, authErr := brokerAuthFromEnvironment()
	redis, redisErr := Secret("PIPIT_STATE_REDIS")
	state, stateErr := skylarkFromEnvironment(redis)
	entityTTL, ttlErr := variables.Duration("PIPIT_ENTITY_TTL")
	if entityTTL > 0 && entityTTL < time.Hour {
		ttlErr = fmt.Errorf("PIPIT_ENTITY_TTL is %s; want 1h or more, so that a repeated call is still recognised", entityTTL)
	}
	timeout, timeoutErr := variables.Timeout()
	return Config{
		BrokerURL:     broker,
		BrokerContext: strings.TrimSpace(os.Getenv("PIPIT_BROKER_CONTEXT")),
		BrokerAuth:    auth,
		CAFile:        os.Getenv("PIPIT_TLS_CA"),
		RedisURL:      redis,
		EntityTTL:     entityTTL,
		Skylark:       state,
		Timeout:       timeout,
		Setting:       func(function, name string) string { return os.Getenv(Variable(function, name)) },
	}, errors.Join(brokerErr, authErr, redisErr, stateErr, ttlErr, timeoutErr)
}

// brokerAuthFromEnvironment leaves the token's file unread, as it may rotate.
func brokerAuthFromEnvironment() (BrokerAuth, error) {
	auth := BrokerAuth{Token: os.Getenv("PIPIT_BROKER_TOKEN"), TokenFile: os.Getenv("PIPIT_BROKER_TOKEN_FILE"), Headers: map[string]string{}}
	headers, err := Secret("PIPIT_BROKER_HEADERS")
	if headers != "" && json.Unmarshal([]byte(headers), &auth.Headers) != nil { // its error would quote a secret
		err = errors.New(`PIPIT_BROKER_HEADERS must be like {"X-Api-Key": "KEY"}`)
	}
	return auth, err
}

// skylarkFromEnvironment also reads the Skylark prototype's LOCAL_NODE_HOST and SKYLARK_ELECT_PORT.
func skylarkFromEnvironment(home string) (skylark.Config, error) {
	local, localErr := Secret("PIPIT_STATE_LOCAL")
	nodes, nodesErr := Secret("PIPIT_STATE_NODES")
	ttl, ttlErr := variables.Duration("PIPIT_STATE_TTL")
	splitAt, splitErr := variables.Count("PIPIT_STATE_SPLIT_MIB", skylark.MaxValue>>20)
	port, portErr := variables.Count("SKYLARK_ELECT_PORT", math.MaxUint16)
	c := skylark.Config{
		Local: local, Address: os.Getenv("PIPIT_STATE_ADDRESS"), Elect: os.Getenv("PIPIT_STATE_ELECT"), Head: os.Getenv("PIPIT_NODE"),
		Nodes: strings.FieldsFunc(nodes, func(r rune) bool { return r == ',' || r == ' ' }), TTL: ttl, SplitAt: splitAt << 20,
		TLS: skylark.TLS{CA: os.Getenv("PIPIT_STATE_TLS_CA"), Cert: os.Getenv("PIPIT_STATE_TLS_CERT"), Key: os.Getenv("PIPIT_STATE_TLS_KEY")},
	}
	if host := strings.TrimSpace(os.Getenv("LOCAL_NODE_HOST")); host != "" {
		c.Elect = cmp.Or(c.Elect, "http://"+net.JoinHostPort(host, strconv.Itoa(cmp.Or(port, 8081))))
		if u, err := url.Parse(cmp.Or(home, "redis://")); err == nil && c.Local == "" { // with the home's login
			u.Host = net.JoinHostPort(host, "6379")
			c.Local = u.String()
		}
	}
	var tokenErr error
	if c.Elect != "" {
		c.Token, tokenErr = Secret("PIPIT_STATE_ELECT_TOKEN")
	}
	return c, errors.Join(localErr, nodesErr, ttlErr, splitErr, portErr, tokenErr)
}

// Secret returns the environment variable name or, as platforms mount their
// secrets, the text of the file that name_FILE names. Space around it is dropped.
func Secret(name string) (string, error) {
	value, path := strings.TrimSpace(os.Getenv(name)), os.Getenv(name+"_FILE")
	switch {
	case path == "":
		return value, nil
	case value != "":
		return "", fmt.Errorf("both %s and %[1]s_FILE are set; unset one", name)
	}
	value, err := secure.ReadSecret(path)
	if err != nil {
		return "", fmt.Errorf("%s_FILE: %w", name, err)
	}
	return value, nil
}

// Variable names the environment variable of a setting: for the function
// pump-health and the setting maxLoad, PIPIT_PUMP_HEALTH_MAX_LOAD.
func Variable(function, name string) string {
	var out strings.Builder
	previous := '_'
	for _, r := range "pipit_" + function + "_" + name {
		if r == '-' {
			r = '_'
		} else if unicode.IsUpper(r) && unicode.IsLower(previous) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToUpper(r))
		previous = r
	}
	return out.String()
}
