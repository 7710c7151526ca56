package alarm

import (
	"context"
	"errors"
	"time"

	"github.com/pipit-fn/pipit/functions/wildfire"
	"github.com/pipit-fn/pipit/runtime/faas"
)

// keeper stores the alarms' changes, and brings the broker and the webhook up to date with them.
type keeper struct {
	rules
	webhook   *webhook // nil if there is none
	confirmer wildfire.Confirmer
	now       func() time.Time
	observe   func(Outcome) // or nil
}

// apply stores a decision and has it take effect. It reports whether this call wrote to the broker.
func (k *keeper) apply(ctx context.Context, id string, decide func(*record, time.Time) error) (r record, wrote bool, err error) {
	dropped := 0
	r, err = faas.Update(ctx, id, func(r *record) error {
		openErr := r.open(ctx, id)
		if openErr != nil && !errors.Is(openErr, errUnread) {
			return openErr
		}
		now := k.now()
		r.dropExpired(now)
		err := decide(r, now)
		if openErr != nil && !r.Alarm.stands() && !errors.Is(err, errNoIncident) { // only a new alarm matters more than the one that it replaces
			return openErr
		} else if err != nil || k.webhook == nil {
			return err
		}
		dropped = r.Outbox.add(r.happened, now)
		return nil
	})
	if err != nil {
		return r, false, err
	}
	if dropped > 0 {
		faas.Logger(ctx).Error("too many notices wait for the webhook, so the oldest are dropped", "alarm", id, "dropped", dropped)
	}
	for _, n := range r.happened {
		if n.Event == EventWithheld {
			faas.Logger(ctx).Error("a command is withheld", "alarm", id, "cause", *n.Alarm.Withheld)
		}
	}

	// Neither waits for the other: a broker that is down is a reason for an alarm.
	notified := make(chan error, 1)
	go func() { notified <- k.notify(ctx, r) }()
	err = issue(ctx, r) // before the alarm, as the machine is waiting
	if wrote = r.Written != r.Stamp.Seq; wrote {
		err = errors.Join(err, write(ctx, r))
	}
	return r, wrote, errors.Join(err, <-notified)
}
