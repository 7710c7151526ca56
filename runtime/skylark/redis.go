package skylark

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/pipit-fn/pipit/runtime/host/secure"
)

// TLS names PEM files for rediss:// URLs. All are optional.
type TLS struct {
	// CA replaces the system's roots, for an https Elect too.
	CA string `yaml:"caFile"`
	// Cert and Key identify the client, which Redis asks for by default.
	Cert string `yaml:"certFile"`
	Key  string `yaml:"keyFile"`
}

// RedisOptions reads a URL, and the files if that asks for TLS. Its errors show no password.
func RedisOptions(url string, files TLS) (*redis.Options, error) {
	options, err := redis.ParseURL(url)
	if err != nil {
		return nil, errors.New("the Redis URL must look like redis://[:PASSWORD@]HOST:6379[/DB], with the password percent-encoded")
	}
	// Each greeting that is left out saves a new connection a round trip.
	options.ContextTimeoutEnabled, options.DisableIdentity = true, true
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	if options.TLSConfig == nil {
		return options, nil
	}
	trust, err := secure.Trust(files.CA)
	if err != nil {
		return nil, fmt.Errorf("the CA for Redis: %w", err)
	}
	options.TLSConfig.RootCAs = trust.RootCAs
	if files.Cert != "" || files.Key != "" {
		pair, err := secure.KeyPair(files.Cert, files.Key)
		if err != nil {
			return nil, fmt.Errorf("the certificate and key for Redis: %w", err)
		}
		options.TLSConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair.Get(), nil }
	}
	return options, nil
}

// dial returns the client of a storage node. It tries again only once, for a connection that had gone stale: another node may do better.
func dial(options redis.Options) *redis.Client {
	patience := defaultPatience
	if options.ReadTimeout > 0 {
		patience = options.ReadTimeout
	}
	options.ReadTimeout, options.WriteTimeout = -1, -1 // a pacedConn sets its own
	options.MaxRetries, options.DialerRetries = cmp.Or(options.MaxRetries, 1), 1
	options.PoolSize, options.ConnMaxIdleTime = cmp.Or(options.PoolSize, 256), cmp.Or(options.ConnMaxIdleTime, 2*time.Minute)
	encryption := options.TLSConfig
	options.Dialer = func(ctx context.Context, network, address string) (net.Conn, error) {
		plain, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, network, address)
		if err != nil {
			return nil, silence(err)
		}
		var conn net.Conn = &pacedConn{Conn: plain, patience: patience}
		if encryption != nil {
			conn = tls.Client(conn, encryption)
		}
		return conn, nil
	}
	return redis.NewClient(&options)
}
