package bridge

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/pipit-fn/pipit/internal/query"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Trigger calls a function, or runs a workflow, whenever an entity of a type is written.
type Trigger struct {
	// Name also makes the subscription's id, urn:ngsi-ld:Subscription:NAME.
	Name string `yaml:"name"`
	// Tenant is by default that of the bridge's broker client.
	Tenant string `yaml:"tenant"`
	Type   string `yaml:"type"`
	// IDPattern is an optional, unanchored regular expression on the entity's id.
	IDPattern string `yaml:"idPattern"`
	// Attributes are those whose writes count. Without any, all do.
	Attributes []string `yaml:"attributes"`
	// Q is an optional filter on the entity after the write, such as temperature>70.
	Q string `yaml:"q"`
	// Function or else Workflow is the target.
	Function string `yaml:"function"`
	Workflow string `yaml:"workflow"`
	// Backfill starts a new trigger at the oldest windows that a gateway holds, and
	// at the present state of other entities.
	Backfill bool `yaml:"backfill"`
	// MaxAge, if set, skips the events that are older when their turn comes.
	MaxAge time.Duration `yaml:"maxAge"`
	// RetryFor is how long an event is tried again after its first failure: ten minutes by default.
	RetryFor time.Duration `yaml:"retryFor"`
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
	case t.MaxAge < 0 || t.RetryFor < 0:
		return errors.New("maxAge and retryFor cannot be negative")
	}
	if _, err := regexp.CompilePOSIX(t.IDPattern); err != nil {
		return fmt.Errorf("idPattern: %w", err)
	}
	if _, err := query.Parse(t.Q); err != nil {
		return fmt.Errorf(`%w; write it like temperature>70;state=="running"`, err)
	}
	for _, name := range t.Attributes {
		if err := ngsild.CheckName(name); err != nil {
			return err
		}
	}
	return cmp.Or(host.CheckTenant(t.Tenant), host.CheckName(cmp.Or(t.Function, t.Workflow)))
}

// target is the path under the proxy's URL.
func (t Trigger) target() string {
	if t.Workflow != "" {
		return "/workflow/" + t.Workflow
	}
	return "/function/" + t.Function
}
