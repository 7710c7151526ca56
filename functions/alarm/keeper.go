package alarm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/functions/wildfire"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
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

var errUnread = errors.New("reading the last alarm")

// open checks a stored record, or begins one from the alarm that the broker holds. Were that
// not taken over when Redis has lost the record, an alarm that stands would never clear.
func (r *record) open(ctx context.Context, id string) error {
	if r.Version == recordVersion {
		return nil
	} else if r.Version != 0 {
		return fmt.Errorf("the record of %s has format version %d and this function reads %d; update it", id, r.Version, recordVersion)
	}
	*r = record{Version: recordVersion, Alarm: Alarm{ID: id}, Stamp: ngsild.Stamp{Epoch: strings.ToLower(rand.Text()[:16])}}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second) // a broker that hangs must leave time for the webhook
	defer cancel()
	e, err := faas.Broker(ctx).Entity(ctx, id)
	if errors.Is(err, ngsild.ErrNotFound) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%w: %w", errUnread, err)
	}
	if a, err := decode[Alarm](e); err != nil { // which must not keep the next one from being raised
		faas.Logger(ctx).Warn("the last alarm cannot be read", "error", err)
	} else {
		if r.Alarm, r.Watch = a, resume(a); a.Image != nil {
			r.Lookout.Seen = []string{short(*a.Image)}
		}
		if a.Command != nil {
			r.Escalation.Last = *a.Command
		}
	}
	return nil
}

// write puts the alarm in the broker. NGSI-LD has no conditional write, so if the alarm has
// changed in the meantime, this one may have landed on the later one, which is written again.
func write(ctx context.Context, r record) error {
	const attempts = 5
	for range attempts {
		e, err := r.entity(ctx)
		if err == nil {
			err = faas.Broker(ctx).Replace(ctx, e)
		}
		// Databases differ in the polygons that they take, and the alarm matters more than its outline.
		if errors.Is(err, ngsild.ErrInvalid) && r.Alarm.Location != nil {
			faas.Logger(ctx).Warn("the broker refused the alarm, so it goes without its outline", "error", err)
			delete(e.Attributes, "location")
			err = faas.Broker(ctx).Replace(ctx, e)
		}
		if errors.Is(err, ngsild.ErrInvalid) {
			err = faas.Permanent(err)
		}
		if err != nil {
			return fmt.Errorf("writing the alarm: %w", err)
		}
		sent := r.Stamp
		r, err = faas.Update(ctx, e.ID, func(r *record) error {
			if r.Written = 0; r.Stamp == sent {
				r.Written = sent.Seq
			}
			return nil
		})
		if err != nil || r.Written == r.Stamp.Seq {
			return err
		}
	}
	return fmt.Errorf("writing the alarm: it changed %d times meanwhile", attempts)
}
