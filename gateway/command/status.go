package command

import (
	"maps"

	"github.com/pipit-fn/pipit/internal/spool"
)

// Status is how the commands fare.
type Status struct {
	Machines []MachineStatus `json:"machines"`
	Journal  spool.Status    `json:"journal"`
}

// MachineStatus is how one machine's commands fare.
type MachineStatus struct {
	Entity    string `json:"entity"`
	Connected bool   `json:"connected"`
	// Problem says why the machine, or one of its commands' nodes, cannot be reached.
	Problem string `json:"problem,omitempty"`
	// Waiting counts the commands that have no outcome yet, and Unreported the outcomes that the broker lacks.
	Waiting    int `json:"waiting"`
	Unreported int `json:"unreported"`
	// Outcomes are counted since the start.
	Outcomes map[Result]int64 `json:"outcomes"`
	// Latest are the last of them, oldest first.
	Latest []Ended `json:"latest"`
}

// Ended is a command with its outcome.
type Ended struct {
	Name string `json:"name"`
	// From is the entity that held it.
	From string `json:"from"`
	Outcome
}

func (s *MachineStatus) count(e Ended) {
	const shown = 20
	s.Outcomes[e.Status]++
	s.Latest = append(s.Latest[max(len(s.Latest)+1-shown, 0):], e)
}

// Status reports on each machine that has commands, once the journal is open.
func (s *Service) Status() (status Status) {
	if s.spool == nil {
		return status
	}
	for _, m := range s.machines {
		m.mu.Lock()
		own := m.status
		own.Outcomes, own.Latest, own.Waiting = maps.Clone(own.Outcomes), append([]Ended{}, own.Latest...), len(m.queue)
		for _, e := range m.journal.entries {
			if e.awaitsReport() {
				own.Unreported++
			}
		}
		m.mu.Unlock()
		status.Machines = append(status.Machines, own)
	}
	status.Journal = s.spool.Status()
	return status
}
