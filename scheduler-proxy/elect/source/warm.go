package source

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

const (
	warmInterval = time.Second
	// warmLifetime is about as long as a platform keeps an idle function at the least.
	warmLifetime = 10 * time.Second
)

// Proxy is a scheduler-proxy, which sees on which nodes functions are warm.
type Proxy struct {
	url, token string
	client     *http.Client
}

// NewProxy returns the proxy at a URL.
func NewProxy(url string, access Access) (*Proxy, error) {
	url, err := baseURL("the proxy", url)
	if err != nil {
		return nil, err
	}
	return &Proxy{url: url + "/warm", token: access.Token, client: newClient(access.TLS)}, nil
}

// FollowWarm tells the service each second what is warm, until ctx ends. When the
// proxy has not answered for ten seconds, what it last said is withdrawn.
func (p *Proxy) FollowWarm(ctx context.Context, service *elect.Service, logger *slog.Logger) {
	defer p.client.CloseIdleConnections()
	heard, withdrawn := time.Now(), false
	for ok := true; ok; ok = backoff.Sleep(ctx, warmInterval) {
		switch warm, err := p.warm(ctx); {
		case err == nil:
			if withdrawn {
				logger.Info("the proxy says again which functions are warm")
			}
			heard, withdrawn = time.Now(), false
			service.SetWarm(warm)
		case !withdrawn && time.Since(heard) >= warmLifetime && ctx.Err() == nil:
			withdrawn = true
			service.SetWarm(nil)
			logger.Warn("electing without the proxy's word on warm functions", "error", err)
		}
	}
}

func (p *Proxy) warm(ctx context.Context) (map[string][]string, error) {
	ctx, cancel := context.WithTimeout(ctx, warmLifetime/2)
	defer cancel()
	return getJSON[map[string][]string](ctx, p.client, p.url, p.token, 4<<20)
}
