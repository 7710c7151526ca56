// Package flow runs workflows: it takes a run through its steps, tells the scheduler and
// the elections what each needs of the other, records the run in Redis, and cleans up after it.
package flow

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

const (
	maxSteps = 64
	// maxTimeout is as long as the proxy drains, and the bridge waits.
	maxTimeout = 10 * time.Minute
)

// The policies that differ for a run. Elect implements them.
const joint, random, stateless = string(elect.Joint), string(elect.Random), string(elect.Stateless)

// Workflow is a sequence of steps, each of which reads the output of the one before.
type Workflow struct {
	Name string `yaml:"name"`
	// Steps name functions made by faas.Step or faas.Bundle.
	Steps []string `yaml:"steps"`
	// Tail is the node on which the last step runs. Without one, that is placed like any other.
	Tail string `yaml:"tail"`
	// MaxRTT limits the round trip between a step and its state. The default is 60 ms.
	MaxRTT time.Duration `yaml:"maxRTT"`
	// Policy places the state: joint, which is the default, skylark, random or stateless.
	Policy string `yaml:"policy"`
	// Pin keeps steps on given nodes.
	Pin map[string]string `yaml:"pin"`
	// Copy stores each state on a second node too.
	Copy bool `yaml:"copy"`
	// Timeout bounds one go at a run. The default, and the most, is 10 minutes.
	Timeout time.Duration `yaml:"timeout"`
	// Keep is how long an ended run can be read back, and replays its output. The default is an hour.
	Keep time.Duration `yaml:"keep"`
}

// Validate reports the first thing wrong with the workflow.
func (w Workflow) Validate() error {
	if host.CheckName(w.Name) != nil {
		return fmt.Errorf("%q cannot name a workflow: use up to 63 lower-case letters, digits and hyphens, starting with a letter", w.Name)
	}
	w = w.withDefaults()
	switch _, unknown := elect.PolicyNamed(w.Policy); {
	case len(w.Steps) == 0 || len(w.Steps) > maxSteps:
		return fmt.Errorf("a workflow needs 1 to %d steps", maxSteps)
	case unknown != nil:
		return fmt.Errorf("policy is %q; want joint, skylark, random or stateless", w.Policy)
	case w.Timeout < 0 || w.Timeout > maxTimeout:
		return fmt.Errorf("timeout is %s; want up to %s", w.Timeout, maxTimeout)
	case w.MaxRTT < 0 || w.Keep < time.Second:
		return errors.New("maxRTT must be positive, and keep at least a second")
	}
	for i, step := range w.Steps {
		if err := host.CheckName(step); err != nil {
			return err
		} else if slices.Contains(w.Steps[:i], step) {
			return fmt.Errorf("the step %s is listed twice, so one output would replace the other; deploy it under a second name", step)
		}
	}
	for _, step := range slices.Sorted(maps.Keys(w.Pin)) {
		switch i := slices.Index(w.Steps, step); {
		case i < 0:
			return fmt.Errorf("pin names %q, which is not one of the steps", step)
		case w.Pin[step] == "" || !strings.EqualFold(w.Pin[step], w.NodeOf(i)):
			return fmt.Errorf("the step %s is pinned to %q; name a node, and for the last step none but the tail", step, w.Pin[step])
		}
	}
	return nil
}

func (w Workflow) withDefaults() Workflow {
	w.MaxRTT, w.Policy = cmp.Or(w.MaxRTT, elect.DefaultMaxRTT), strings.ToLower(cmp.Or(w.Policy, joint))
	w.Timeout, w.Keep = cmp.Or(w.Timeout, maxTimeout), cmp.Or(w.Keep, time.Hour)
	return w
}

// NodeOf returns the node on which a step must run, or "".
func (w Workflow) NodeOf(step int) string {
	if w.isLast(step) && w.Tail != "" {
		return w.Tail
	}
	return w.Pin[w.Steps[step]]
}

func (w Workflow) isLast(step int) bool { return step == len(w.Steps)-1 }
