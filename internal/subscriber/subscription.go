// Package subscriber is the receiving end of NGSI-LD subscriptions: it keeps them
// as configured on a broker that pauses and loses them, and reads their notifications.
package subscriber

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	// HeaderSecret is not Authorization, in which Orion-LD forwards the writer's own.
	HeaderSecret = "X-Bridge-Token"
	// mark begins the description of each subscription that this package makes.
	mark = "Kept by Pipit, which undoes any change."
)

// Secret derives what notifications must carry from the site's token, since anyone
// who can read the broker's subscriptions can read it. Without a token there is none.
func Secret(token string) string { return listen.Derive(token, "bridge") }

// Subscription asks the broker to post whole entities to an endpoint, in normalized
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
	// Secret, if there is one, is sent with each notification for [Read] to check.
	Secret string
}

// terms are the members of a subscription that decide what is notified, and how.
// Those that we never set are here so that another's change to them shows.
type terms struct {
	ID           string          `json:"id"`
	Type         string          `json:"type"`
	Description  string          `json:"description"`
	Entities     []selector      `json:"entities"`
	Watched      []string        `json:"watchedAttributes,omitempty"`
	Q            string          `json:"q,omitempty"`
	GeoQ         json.RawMessage `json:"geoQ,omitempty"`
	Throttling   float64         `json:"throttling,omitempty"`
	ExpiresAt    string          `json:"expiresAt,omitempty"`
	Notification struct {
		Attributes []string `json:"attributes,omitempty"`
		Format     string   `json:"format"`
		Endpoint   struct {
			URI          string   `json:"uri"`
			Accept       string   `json:"accept"`
			ReceiverInfo []header `json:"receiverInfo,omitempty"`
		} `json:"endpoint"`
	} `json:"notification"`
}

type selector struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	IDPattern string `json:"idPattern,omitempty"`
}

type header struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// terms names the @context in the description, as a broker does not show under which it expanded the names.
func (s Subscription) terms(ldContext string) terms {
	t := terms{
		ID: s.ID, Type: "Subscription", Description: mark, Watched: s.Attributes, Q: s.Q,
		Entities: []selector{{Type: s.EntityType, IDPattern: s.IDPattern}},
	}
	if ldContext != "" {
		t.Description += " Context: " + ldContext
	}
	t.Notification.Format = "normalized"
	endpoint := &t.Notification.Endpoint
	endpoint.URI, endpoint.Accept = s.Endpoint, "application/json"
	if s.Secret != "" {
		endpoint.ReceiverInfo = []header{{HeaderSecret, s.Secret}}
	}
	return t
}

func (t terms) String() string {
	text, _ := json.Marshal(t) // it always encodes
	return string(text)
}

func path(id string) string { return "/subscriptions/" + url.PathEscape(id) }

func remove(ctx context.Context, broker *ngsild.Client, id string) error {
	if _, err := broker.Do(ctx, http.MethodDelete, path(id), nil); !errors.Is(err, ngsild.ErrNotFound) {
		return err
	}
	return nil
}

// Prune deletes the subscriptions that [Keep] has made for an endpoint, but for those
// with the wanted ids. It returns the ids that it deleted.
func Prune(ctx context.Context, broker *ngsild.Client, endpoint string, wanted []string) (deleted []string, _ error) {
	var stale []string
	for item, err := range List(ctx, broker, "/subscriptions", nil) {
		if err != nil {
			return nil, err
		}
		var t terms
		ours := json.Unmarshal(item, &t) == nil && strings.HasPrefix(t.Description, mark) && t.Notification.Endpoint.URI == endpoint
		if ours && !slices.Contains(wanted, t.ID) {
			stale = append(stale, t.ID)
		}
	}
	for i, id := range stale {
		if err := remove(ctx, broker, id); err != nil {
			return stale[:i], err
		}
	}
	return stale, nil
}
