package bridge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/pipit-fn/pipit/internal/subscriber"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Trigger calls a function, or runs a workflow, whenever an entity of a type is written.
type Trigger struct {
	// Name also makes the subscription's id, urn:ngsi-ld:Subscription:NAME.
	Name string `yaml:"name"`
	Type string `yaml:"type"`
	// IDPattern is an optional, unanchored regular expression on the entity's id.
	IDPattern string `yaml:"idPattern"`
	// Attributes are those whose writes count. Without any, all do.
	Attributes []string `yaml:"attributes"`
	// Function or else Workflow is the target.
	Function string `yaml:"function"`
	Workflow string `yaml:"workflow"`
	// RemindAfter, if set, also calls the function that often with each entity that has had no event for so long.
	RemindAfter time.Duration `yaml:"remindAfter"`
}

var triggerName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,99}$`)

// Validate reports the first thing wrong with the trigger.
func (t Trigger) Validate() error {
	switch {
	case t.Name == "" || t.Type == "" || (t.Function == "") == (t.Workflow == ""):
		return errors.New("a trigger needs a name, a type, and either a function or a workflow")
	case !triggerName.MatchString(t.Name):
		return fmt.Errorf("%q cannot name a trigger: use up to 100 letters, digits, hyphens, dots and underscores", t.Name)
	case t.RemindAfter != 0 && t.RemindAfter < soonestReminder:
		return fmt.Errorf("remindAfter is %s; want at least %s", t.RemindAfter, soonestReminder)
	}
	if _, err := regexp.CompilePOSIX(t.IDPattern); err != nil {
		return fmt.Errorf("idPattern: %w", err)
	}
	for _, name := range t.Attributes {
		if err := ngsild.CheckName(name); err != nil {
			return err
		}
	}
	return faas.CheckName(cmp.Or(t.Function, t.Workflow))
}

// target is the path under the proxy's URL.
func (t Trigger) target() string {
	if t.Workflow != "" {
		return "/workflow/" + t.Workflow
	}
	return "/function/" + t.Function
}

func (t Trigger) subscriptionID() string { return "urn:ngsi-ld:Subscription:" + t.Name }

func (b *Bridge) keepSubscription(ctx context.Context, r *route, made func()) {
	subscriber.Keep(ctx, b.config.Broker, subscriber.Subscription{
		ID: r.subscriptionID(), EntityType: r.Type, IDPattern: r.IDPattern, Attributes: r.Attributes,
		Endpoint: b.config.URL + "/notify", Secret: b.secret,
	}, r.logger, made)
}
