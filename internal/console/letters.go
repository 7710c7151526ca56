package console

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/config"
)

const maxLetters = 200

// bridgeClient sends the token to the configured bridge, and follows no redirect.
type bridgeClient struct {
	url, token string
	http       *http.Client
}

func newBridgeClient(c config.Config) (*bridgeClient, error) {
	if c.Bridge.URL == "" {
		return nil, nil
	}
	client, err := c.HTTPClient(changeTimeout)
	return &bridgeClient{strings.TrimRight(c.Bridge.URL, "/"), c.Token, client}, err
}

func askBridge[T any](ctx context.Context, b *bridgeClient, method, path string) (answer T, _ error) {
	const largest = 32 << 20
	if b == nil {
		return answer, unconfigured("bridge.url")
	}
	req, err := http.NewRequestWithContext(ctx, method, b.url+path, nil)
	if err != nil {
		return answer, err
	} else if b.token != "" {
		req.Header.Set("Authorization", "Bearer "+b.token)
	}
	resp, err := b.http.Do(req)
	if err != nil {
		return answer, fmt.Errorf("calling the bridge: %w", err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, largest))
	if resp.StatusCode != http.StatusOK {
		return answer, failureOf("the bridge", resp.StatusCode, body)
	} else if err == nil {
		err = json.Unmarshal(body, &answer)
	}
	if err != nil {
		return answer, fmt.Errorf("reading the bridge's answer: %w", err)
	}
	return answer, nil
}

type letterList struct {
	Triggers []bridge.TriggerStatus `json:"triggers"`
	// Held counts those that were asked for, of which Letters has the newest.
	Held    int             `json:"held"`
	Dropped int64           `json:"dropped"`
	Letters []bridge.Letter `json:"letters"`
}

func ofTrigger(name string) string {
	if name == "" {
		return ""
	}
	return "?trigger=" + url.QueryEscape(name)
}

func letters(r request) (letterList, error) {
	status, err := askBridge[bridge.Status](r.Context(), r.site.bridge, http.MethodGet, "/status")
	if err != nil {
		return letterList{}, err
	}
	all, err := askBridge[[]bridge.Letter](r.Context(), r.site.bridge, http.MethodGet, "/letters"+ofTrigger(r.param("trigger")))
	list := letterList{append([]bridge.TriggerStatus{}, status.Triggers...), len(all), status.Letters.Dropped, []bridge.Letter{}}
	for _, l := range slices.Backward(latest(all, maxLetters)) {
		l.Error = r.site.secrets.cut(l.Error, maxLine)
		list.Letters = append(list.Letters, l)
	}
	return list, err
}

type letterReport struct {
	bridge.Letter
	JSON string `json:"json"`
}

// letterPath refuses an id that would make it the path of something else.
func letterPath(id string) (string, error) {
	if strings.Trim(id, ".") == "" {
		return "", refuse(http.StatusBadRequest, "name a dead letter by its id")
	}
	return "/letters/" + url.PathEscape(id), nil
}

func letter(r request) (letterReport, error) {
	path, err := letterPath(r.param("id"))
	if err != nil {
		return letterReport{}, err
	}
	l, err := askBridge[bridge.Letter](r.Context(), r.site.bridge, http.MethodGet, path)
	body := r.site.secrets.document(l.Body)
	l.Body, l.Error = nil, r.site.secrets.cut(l.Error, maxLine)
	return letterReport{l, body}, err
}

// changeLetters acts on the one with an id, or with all set on those of a trigger or of every one.
func changeLetters(method, suffix string) func(request) (bridge.Affected, error) {
	return func(r request) (bridge.Affected, error) {
		order, err := readOrder[struct {
			ID, Trigger string
			All         bool
		}](r)
		path := "/letters" + suffix + ofTrigger(order.Trigger)
		if err == nil && (!order.All || order.ID != "") {
			path, err = letterPath(order.ID)
			path += suffix
		}
		if err != nil {
			return bridge.Affected{}, err
		}
		return askBridge[bridge.Affected](r.Context(), r.site.bridge, method, path)
	}
}
