package flow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pipit-fn/pipit/runtime/host/secure"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

// atlas asks Elect what it costs to bring state to each node. A nil one has none to ask.
type atlas struct {
	url, token, head string
	http             *http.Client
	// silentAt is when Elect last let a question time out. For a while, runs do not wait for it.
	silentAt atomic.Pointer[time.Time]
}

func newAtlas(config Config) (*atlas, error) {
	if config.State.Elect == "" {
		return nil, nil
	}
	trust, err := secure.Trust(config.State.TLS.CA)
	return &atlas{
		url: strings.TrimSuffix(config.State.Elect, "/") + "/placement?", token: config.Token, head: config.State.Node,
		http: &http.Client{
			Timeout: time.Second, Transport: &http.Transport{TLSClientConfig: trust, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, err
}

func (a *atlas) close() {
	if a != nil {
		a.http.CloseIdleConnections()
	}
}

func (a *atlas) ask(ctx context.Context, query url.Values) (placement elect.Placement, _ error) {
	const pause, maxAnswer = 3 * time.Second, 1 << 20
	if at := a.silentAt.Load(); at != nil && time.Since(*at) < pause {
		return placement, errors.New("it did not answer a moment ago")
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, a.url+query.Encode(), nil)
	if err != nil {
		return placement, err
	}
	if a.token != "" {
		req.Header.Set("Authorization", "Bearer "+a.token)
	}
	resp, err := a.http.Do(req)
	if failure, failed := errors.AsType[*url.Error](err); failed {
		if failure.Timeout() && ctx.Err() == nil {
			a.silentAt.Store(new(time.Now()))
		}
		return placement, failure.Err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return placement, err
	} else if resp.StatusCode != http.StatusOK {
		return placement, fmt.Errorf("it answered %d: %s", resp.StatusCode, causeIn(secure.Redact(body, a.token)))
	}
	if err := json.Unmarshal(body, &placement); err != nil || len(placement.Nodes) != len(query["node"]) {
		return elect.Placement{}, errors.New("its answer is not a placement")
	}
	return placement, nil
}

// causeIn returns the cause in a failure's body: ours is JSON, and a platform's plain text.
func causeIn(body []byte) string {
	var failure struct{ Error string }
	if json.Unmarshal(body, &failure) != nil || failure.Error == "" {
		failure.Error = strings.TrimSpace(string(body))
	}
	return fmt.Sprintf("%.1000s", failure.Error)
}
