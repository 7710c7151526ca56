package console

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/gateway/command"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// issued is a command to a machine, with its outcome once it has one.
type issued struct {
	ID     string         `json:"id"`
	Text   string         `json:"text"`
	At     time.Time      `json:"at"`
	Status command.Result `json:"status,omitempty"`
	Cause  string         `json:"cause,omitempty"`
}

func (p *plant) refreshCommands(r request, machine string, t *track) error {
	return t.commanded.refresh(r.Context(), findingsAge, func(ctx context.Context) error {
		var found []ngsild.Entity
		query := ngsild.Query{Type: ngsild.CommandType, Q: ngsild.CommandFor + `=="` + machine + `"`} // an id has no quote
		if err := each(ctx, r.site.broker, query, maxCommands, func(e ngsild.Entity) { found = append(found, e) }); err != nil {
			return err
		}
		for _, e := range found {
			for c, err := range e.Commands() {
				if err != nil || p.settled(t, c.ID) {
					continue
				}
				one := issued{ID: c.ID, Text: strings.Join(append([]string{c.Name}, c.Arguments...), " "), At: c.IssuedAt}
				if outcome, err := command.ReadOutcome(ctx, r.site.broker, e.ID, c.Name); err != nil {
					return err
				} else if outcome.ID == c.ID {
					one.Status, one.Cause = outcome.Status, outcome.Cause
				}
				p.addCommand(t, one)
			}
		}
		return nil
	})
}

func (p *plant) settled(t *track, id string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.ContainsFunc(t.commands, func(held issued) bool { return held.ID == id && held.Status != "" })
}

func (p *plant) addCommand(t *track, one issued) {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := append(slices.DeleteFunc(t.commands, func(held issued) bool { return held.ID == one.ID }), one)
	slices.SortFunc(all, func(a, b issued) int { return a.At.Compare(b.At) })
	t.commands = latest(all, maxCommands)
}
