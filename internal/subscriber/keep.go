package subscriber

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/runtime/host/secure"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// checkEvery is how often a subscription is looked at. What is written while one
// is paused is never notified.
const checkEvery = time.Second

// Keep holds the subscription as given until ctx ends, waiting out a broker that is down.
// It leaves one that is right alone, replaces one that differs, revives one that is
// paused and makes anew one that is lost.
//
// It calls onActive whenever the subscription is in force after a time in which writes
// may have gone unnotified: at the start, after any of those repairs, after the broker
// was away, and after it has counted a failed notification. The next look waits for it.
// It calls onFailure, unless that is nil, after each look that fails.
func Keep(ctx context.Context, broker *ngsild.Client, s Subscription, logger *slog.Logger, onActive, onFailure func()) {
	k := keeper{broker: broker, want: s.terms(broker.LDContext()), logger: logger.With("endpoint", s.Endpoint), lapsed: true}
	for failures := 0; ctx.Err() == nil; {
		if err := k.check(ctx); err != nil {
			if k.lapsed = true; onFailure != nil {
				onFailure()
			}
			if failures++; backoff.Notable(failures) && ctx.Err() == nil {
				cause := secure.Redact([]byte(err.Error()), s.Secret) // a refusal may quote the subscription
				logger.Warn("cannot keep the subscription; trying again", "attempts", failures, "error", string(cause))
			}
			backoff.Wait(ctx, min(failures, 6)) // within a second, as writers return with the broker
			continue
		}
		if failures = 0; k.lapsed {
			k.lapsed = false
			onActive()
		}
		backoff.Sleep(ctx, checkEvery)
	}
}

type keeper struct {
	broker *ngsild.Client
	want   terms
	logger *slog.Logger
	// shown is how the broker showed the subscription when we had just made it. One that
	// rewrites a member, such as q, must not have it replaced at every look.
	shown  string
	failed failed
	lapsed bool
}

// failed changes whenever a notification fails.
type failed struct {
	Times int64  `json:"timesFailed"`
	Last  string `json:"lastFailure"`
}

// health is what a broker adds to a subscription's terms.
type health struct {
	IsActive     *bool  `json:"isActive"`
	Status       string `json:"status"`
	Notification failed `json:"notification"`
}

func (k *keeper) get(ctx context.Context) (shown string, h health, err error) {
	body, err := k.broker.Do(ctx, http.MethodGet, path(k.want.ID), nil)
	if err != nil {
		return "", h, err
	}
	if err := json.Unmarshal(body, &h); err != nil {
		return "", h, fmt.Errorf("reading the subscription: %w", err)
	}
	var t terms
	_ = json.Unmarshal(body, &t) // a member of another type stays empty, and so differs
	return t.String(), h, nil
}

func (k *keeper) check(ctx context.Context) error {
	shown, h, err := k.get(ctx)
	switch {
	case errors.Is(err, ngsild.ErrNotFound):
		return k.create(ctx)
	case err != nil:
		return err
	case shown != cmp.Or(k.shown, k.want.String()):
		k.logger.Warn("the broker's subscription differs from the configuration, and is replaced", "subscription", k.want.ID)
		if err := remove(ctx, k.broker, k.want.ID); err != nil { // a PATCH could not take a filter away
			return err
		}
		return k.create(ctx)
	case h.Status == "paused" || h.IsActive != nil && !*h.IsActive:
		k.logger.Warn("the broker had paused the subscription, as it could not notify the endpoint")
		_, err = k.broker.Do(ctx, http.MethodPatch, path(k.want.ID), json.RawMessage(`{"isActive":true}`))
		k.lapsed = true
	}
	k.lapsed = k.lapsed || h.Notification != k.failed
	k.failed = h.Notification
	return err
}

func (k *keeper) create(ctx context.Context) error {
	if _, err := k.broker.Do(ctx, http.MethodPost, "/subscriptions", json.RawMessage(k.want.String())); err != nil {
		return err
	}
	k.logger.Info("subscribed", "type", k.want.Entities[0].Type)
	shown, h, err := k.get(ctx)
	k.shown, k.failed, k.lapsed = shown, h.Notification, true
	return err
}
