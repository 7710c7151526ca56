package command

import (
	"context"
	"errors"
	"slices"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// report writes outcomes to the broker, oldest first. No command waits for it. Once served
// has ended, it stops when none is left or the broker fails: the journal has the rest.
func (m *machine) report(ctx, served context.Context) {
	for failures := 0; ; {
		stopping := served.Err() != nil
		e := m.unreported()
		if e == nil && stopping {
			return
		} else if e == nil {
			select {
			case <-m.ended:
			case <-served.Done():
			}
			continue
		}
		err := e.Outcome.write(ctx, m.broker, m.Entity, e.key)
		if errors.Is(err, ngsild.ErrInvalid) {
			m.logger.Error("the broker rejected a command's outcome", "command", e.Name, "id", e.ID, "error", err)
		} else if err != nil {
			if failures++; backoff.Notable(failures) {
				m.logger.Warn("a command's outcome waits for the broker", "command", e.Name, "id", e.ID, "error", err)
			}
			if stopping {
				return
			}
			backoff.Wait(served, failures)
			continue
		}
		failures = 0
		m.reported(e)
	}
}

func (e *entry) awaitsReport() bool { return e.Outcome != nil && !e.Reported }

func (m *machine) unreported() *entry {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i := slices.IndexFunc(m.journal.entries, (*entry).awaitsReport); i >= 0 {
		return m.journal.entries[i]
	}
	return nil
}

func (m *machine) reported(e *entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e.Reported = true
	changed := []*entry{e}
	// If a later command in the same attribute ended sooner, its outcome has just been overwritten.
	for _, latest := range slices.Backward(m.journal.entries) {
		if latest.Entity == e.Entity && latest.Name == e.Name {
			if latest != e && latest.Reported {
				latest.Reported, changed = false, append(changed, latest)
			}
			break
		}
	}
	_ = m.store(changed...) // at worst they are written again
}
