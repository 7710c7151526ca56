package ngsild

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
)

// Subscription asks the broker to post entities to an endpoint, in normalized
// form, whenever they are written.
type Subscription struct {
	ID string
	// EntityType and the optional IDPattern, an unanchored regular expression, select the entities.
	EntityType, IDPattern string
	// Attributes limits the writes that notify to those that hold one of them.
	Attributes []string
	// Q is an optional filter on the entity after the write.
	Q string
	// Endpoint must have no query: Orion-LD appends its own.
	Endpoint string
	// Headers are sent with each notification. Anyone who can read the broker's
	// subscriptions can read them.
	Headers map[string]string
}

type subscriptionJSON struct {
	ID           string         `json:"id"`
	Type         string         `json:"type"`
	Entities     []selectorJSON `json:"entities"`
	Watched      []string       `json:"watchedAttributes,omitempty"`
	Q            string         `json:"q,omitempty"`
	Notification struct {
		Format   string `json:"format"`
		Endpoint struct {
			URI          string       `json:"uri"`
			Accept       string       `json:"accept"`
			ReceiverInfo []headerJSON `json:"receiverInfo,omitempty"`
		} `json:"endpoint"`
	} `json:"notification"`
}

type selectorJSON struct {
	Type      string `json:"type"`
	IDPattern string `json:"idPattern,omitempty"`
}

type headerJSON struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Subscribe creates the subscription, in place of any that has its id.
func (c *Client) Subscribe(ctx context.Context, s Subscription) error {
	body := subscriptionJSON{
		ID: s.ID, Type: "Subscription", Watched: s.Attributes, Q: s.Q,
		Entities: []selectorJSON{{s.EntityType, s.IDPattern}},
	}
	body.Notification.Format = "normalized"
	endpoint := &body.Notification.Endpoint
	endpoint.URI, endpoint.Accept = s.Endpoint, "application/json"
	for _, key := range slices.Sorted(maps.Keys(s.Headers)) {
		endpoint.ReceiverInfo = append(endpoint.ReceiverInfo, headerJSON{key, s.Headers[key]})
	}
	_, _, err := c.send(ctx, http.MethodPost, "/subscriptions", body)
	if errors.Is(err, ErrExists) {
		// A PATCH could not take away a filter that the old one had.
		if err = c.Unsubscribe(ctx, s.ID); err == nil {
			_, _, err = c.send(ctx, http.MethodPost, "/subscriptions", body)
		}
	}
	return err
}

// Unsubscribe deletes a subscription.
func (c *Client) Unsubscribe(ctx context.Context, id string) error {
	_, _, err := c.do(ctx, http.MethodDelete, subscriptionPath(id), nil)
	return err
}

// Revive reactivates a subscription if the broker has paused it, as Orion-LD
// does for good after three failed notifications, and reports whether it had.
func (c *Client) Revive(ctx context.Context, id string) (wasPaused bool, err error) {
	var state struct {
		IsActive *bool  `json:"isActive"`
		Status   string `json:"status"`
	}
	if err := c.get(ctx, subscriptionPath(id), &state); err != nil {
		return false, err
	}
	if state.Status != "paused" && (state.IsActive == nil || *state.IsActive) {
		return false, nil
	}
	_, _, err = c.do(ctx, http.MethodPatch, subscriptionPath(id), []byte(`{"isActive":true}`))
	return true, err
}

func subscriptionPath(id string) string { return "/subscriptions/" + url.PathEscape(id) }
