// Package bridgeclient calls a running bridge's routes for operators, for pipit letters and the console.
package bridgeclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/runtime/host"
)

const (
	// patience is long, as replaying every dead letter takes an fsync for each.
	patience  = 10 * time.Minute
	maxAnswer = 128 << 20
)

// ErrNoID is the error of an id that would make a dead letter's path that of something else.
var ErrNoID = errors.New("name a dead letter by its id")

// AnswerError is an answer that is not the one asked for.
type AnswerError struct {
	Status int
	// Cause is the bridge's own. It is empty if something else has answered.
	Cause string
}

func (e *AnswerError) Error() string {
	if e.Cause != "" {
		return e.Cause
	}
	return fmt.Sprintf("the server answered %d %s, but not as a bridge does", e.Status, http.StatusText(e.Status))
}

// Client sends the token to one bridge, and follows no redirect.
type Client struct {
	url, token string
	http       *http.Client
}

// New returns a client of the bridge at bridge.url. It connects to nothing.
func New(c config.Config) (*Client, error) {
	client, err := c.HTTPClient(patience)
	return &Client{strings.TrimRight(c.Bridge.URL, "/"), c.Token, client}, err
}

// Selection is the dead letter with an ID. With All and no ID, it is those of Trigger, or of every trigger if that is empty.
type Selection struct {
	ID, Trigger string
	All         bool
}

func (s Selection) path(action string) (string, error) {
	switch many := s.All && s.ID == ""; {
	case many && s.Trigger != "":
		return "/letters" + action + "?trigger=" + url.QueryEscape(s.Trigger), nil
	case many:
		return "/letters" + action, nil
	case strings.Trim(s.ID, ".") == "":
		return "", ErrNoID
	}
	return "/letters/" + url.PathEscape(s.ID) + action, nil
}

// Status returns the bridge's counts.
func (c *Client) Status(ctx context.Context) (bridge.Status, error) {
	return ask[bridge.Status](ctx, c, http.MethodGet, "/status")
}

// Letters lists a trigger's dead letters, or all if it is empty, oldest first.
func (c *Client) Letters(ctx context.Context, trigger string) ([]bridge.Letter, error) {
	return askAbout[[]bridge.Letter](ctx, c, http.MethodGet, Selection{Trigger: trigger, All: true}, "")
}

// Letter returns one with its entity.
func (c *Client) Letter(ctx context.Context, id string) (bridge.Letter, error) {
	return askAbout[bridge.Letter](ctx, c, http.MethodGet, Selection{ID: id}, "")
}

// Change is [Client.Replay] or [Client.Delete].
type Change func(*Client, context.Context, Selection) (bridge.Affected, error)

// Replay queues dead letters again.
func (c *Client) Replay(ctx context.Context, s Selection) (bridge.Affected, error) {
	return askAbout[bridge.Affected](ctx, c, http.MethodPost, s, "/replay")
}

// Delete deletes dead letters.
func (c *Client) Delete(ctx context.Context, s Selection) (bridge.Affected, error) {
	return askAbout[bridge.Affected](ctx, c, http.MethodDelete, s, "")
}

// Discard deletes the events that wait for a trigger that is no longer configured.
func (c *Client) Discard(ctx context.Context, trigger string) (bridge.Affected, error) {
	return ask[bridge.Affected](ctx, c, http.MethodDelete, "/removed/"+url.PathEscape(trigger))
}

func askAbout[T any](ctx context.Context, c *Client, method string, s Selection, action string) (answer T, _ error) {
	path, err := s.path(action)
	if err != nil {
		return answer, err
	}
	return ask[T](ctx, c, method, path)
}

func ask[T any](ctx context.Context, c *Client, method, path string) (answer T, _ error) {
	req, err := http.NewRequestWithContext(ctx, method, c.url+path, nil)
	if err != nil {
		return answer, err
	} else if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return answer, fmt.Errorf("calling the bridge: %w", err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	if err != nil {
		return answer, fmt.Errorf("reading the bridge's answer: %w", err)
	} else if resp.StatusCode == http.StatusOK && json.Unmarshal(body, &answer) == nil {
		return answer, nil
	}
	return answer, &AnswerError{resp.StatusCode, host.Cause(body)}
}
