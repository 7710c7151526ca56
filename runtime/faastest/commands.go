package faastest

import (
	"slices"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Commands returns the commands that the function has issued, in order. Like a
// gateway, it leaves out the repeats of one.
func (h *Harness) Commands() []ngsild.Command {
	h.broker.mu.Lock()
	defer h.broker.mu.Unlock()
	return slices.Clone(h.broker.commands)
}

func (b *broker) noteCommands(e ngsild.Entity) error {
	for c, err := range e.Commands() {
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(b.commands, func(earlier ngsild.Command) bool {
			return earlier.Machine == c.Machine && earlier.Name == c.Name && earlier.ID == c.ID
		}) {
			b.commands = append(b.commands, c)
		}
	}
	return nil
}
