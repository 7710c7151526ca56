package faas

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Command has a machine's gateway run one of the commands that it lists, such as
// "halt", within the given time of the call's event, or not at all. It returns once
// the broker has the command, without waiting for the machine.
//
// The event's time is when the input entity was observed, so an event that is
// replayed after an outage moves nothing. For other input it is that of the trigger or
// of the first delivery, which is kept in Redis. Every delivery of an event thus
// issues the same command, and the gateway runs it once.
func Command(ctx context.Context, machine, name string, within time.Duration, arguments ...string) error {
	c, function := current(ctx)
	if c == nil || c.number == 0 {
		return errors.New("only a handler can issue a command; test it with faastest")
	}
	id := digest(fmt.Sprintf("%q %q %q %q", c.commitKey(), c.scope.Entity, name, arguments))
	at, err := c.eventTime(ctx, host.Scope{Function: function + ":command", Tenant: c.scope.Tenant, Entity: machine}, id)
	if err != nil {
		return fmt.Errorf("timing the command %s: %w", name, err)
	}
	e, err := ngsild.Command{Machine: machine, Name: name, Arguments: arguments, ID: id, IssuedAt: at, Deadline: at.Add(within), Traceparent: c.span.String()}.Entity(function)
	if err != nil {
		return Permanent(fmt.Errorf("the command %s: %w", name, err))
	}
	if err = Broker(ctx).Replace(ctx, e); errors.Is(err, ngsild.ErrInvalid) {
		err = Permanent(err)
	}
	if err != nil {
		return fmt.Errorf("issuing the command %s: %w", name, err)
	}
	return nil
}

// eventTime is the same for each delivery of an event. If the event does not say it, it is stored under scope and key.
func (c *call) eventTime(ctx context.Context, scope host.Scope, key string) (time.Time, error) {
	reminder := c.trigger != nil && c.trigger.Kind == "reminder" // whose entity is old by definition
	if input, err := decodeJSON[ngsild.Entity](c.body); err == nil && !reminder && !input.ObservedAt().IsZero() {
		return input.ObservedAt(), nil
	}
	at := time.Now()
	if c.trigger != nil && !c.trigger.Time.IsZero() {
		at = c.trigger.Time
	}
	if c.instance.env.Entities == nil && c.key != "" {
		return at, errNoStore
	}
	first := &call{instance: c.instance, scope: scope, key: key}
	stored, err := first.once(ctx, at.MarshalText)
	if err == nil {
		err = at.UnmarshalText(stored)
	}
	return at, err
}
