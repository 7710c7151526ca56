package alarm

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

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
