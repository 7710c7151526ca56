package command

import "time"

// Remembered is how many commands a machine's journal holds, and MaxWaiting its queue.
const Remembered, MaxWaiting = remembered, maxWaiting

// SetClock replaces the wall clock, before Open.
func (s *Service) SetClock(read func() time.Time) {
	for _, m := range s.machines {
		m.clock.read = read
	}
}

// PollEvery sets how often the broker is read, before Run.
func (s *Service) PollEvery(d time.Duration) { s.pollEvery = d }

// Values returns what would be sent to the machine.
var Values = Spec.values

// CheckAll validates a machine's list of commands.
var CheckAll = checkAll
