package faas

import (
	"context"
	"fmt"

	"github.com/pipit-fn/pipit/runtime/host"
)

// sharedSuffix keeps shared state apart from that of entities. No function's name has a colon.
const sharedSuffix = ":shared"

// Update changes a value that all of the function's calls for a tenant share under
// a name, and returns it as stored. It is a zero T at first.
//
// Unlike [State], it is stored at once and stays if the call then fails. So it can record
// a decision before an outside effect, and the effect afterwards; but a repeated call must
// recognise what it did before. If another call has changed the value in the meantime,
// change runs again on the new one. If change fails, nothing is stored.
func Update[T any](ctx context.Context, name string, change func(*T) error) (stored T, _ error) {
	c, function := current(ctx)
	switch {
	case c == nil || c.number == 0:
		return stored, errOutsideHandler
	case name == "" || len(name) > maxHeader:
		return stored, Permanent(fmt.Errorf("the name of shared state has %d bytes; want 1 to %d", len(name), maxHeader))
	}
	// It commits as a call of its own would, under an id of its own.
	own := &call{instance: c.instance, number: c.instance.calls.Add(1), scope: host.Scope{Function: function + sharedSuffix, Tenant: c.scope.Tenant, Entity: name}}
	var value *T
	_, err := own.once(ctx, func() (_ []byte, err error) {
		if value, err = State[T](withFunction(own.attach(ctx), function)); err != nil {
			return nil, err
		}
		if err = change(value); err != nil {
			own.states = nil // or ErrSkip would store the change
		}
		return nil, err
	})
	if err != nil {
		return stored, err
	}
	return *value, nil
}
