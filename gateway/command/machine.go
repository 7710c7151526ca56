package command

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// machine holds one machine's commands. It shares only the spool and the broker with the others.
type machine struct {
	Machine
	broker *ngsild.Client
	logger *slog.Logger
	tracer *trace.Tracer
	// queued wakes the sender, and ended the reporter.
	queued, ended signal

	mu      sync.Mutex
	journal *journal
	clock   clock
	opened  time.Time
	// queue's first is under way.
	queue []*job
	// hurry, if set, cuts short the wait for the answer to that one.
	hurry  context.CancelFunc
	status MachineStatus
}

// signal wakes one goroutine, and never blocks.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func newMachine(m Machine, c Config) *machine {
	return &machine{
		Machine: m, broker: c.Broker, tracer: c.Tracer, logger: c.Logger.With("machine", m.Entity),
		queued: make(signal, 1), ended: make(signal, 1), clock: clock{read: time.Now},
		status: MachineStatus{Entity: m.Entity, Outcomes: map[Result]int64{}},
	}
}

// open takes up the journal. What was in flight when the last process ended is not sent again.
func (m *machine) open(s *spool.Spool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	j, whole, err := readJournal(s, m.broker.Tenant()+" "+m.Entity)
	if err != nil {
		return err
	}
	m.journal, m.clock.last, m.clock.lastAt = j, j.Clock, time.Now()
	if m.opened = m.now(); !whole {
		j.Floor = later(j.Floor, m.opened)
	}
	return nil
}

// resume is the first to write, so it waits until every machine's journal has been read.
func (m *machine) resume() {
	m.mu.Lock()
	defer m.mu.Unlock()
	var interrupted []*entry
	for _, e := range m.journal.entries {
		if e.Outcome == nil {
			m.beginSpan(e)
			m.conclude(e, Outcome{Status: Unknown, Cause: "the gateway stopped while it was sending the command, which may have run"})
			interrupted = append(interrupted, e)
		}
	}
	_ = m.store(interrupted...) // until that works, no command is sent
}

// The methods below are called with m.mu held.

func (m *machine) now() time.Time {
	now, setBack := m.clock.now()
	if setBack > 0 {
		m.logger.Error("the clock has been set back, and no command runs until it has caught up; if the new time is right, delete the journal and restart the gateway", "by", setBack.Round(time.Millisecond))
	}
	m.journal.Clock = later(now, m.clock.fellFrom)
	return now
}

// store logs its failure, which matters to the caller only before a command is sent.
func (m *machine) store(entries ...*entry) error {
	unreported, err := m.journal.store(entries...)
	if unreported > 0 {
		m.logger.Error("too many outcomes wait for the broker, so the oldest are dropped", "dropped", unreported)
	}
	if err != nil {
		m.logger.Error("the journal of commands cannot be written", "error", err)
	}
	return err
}

// conclude gives a command its outcome, which the caller stores.
func (m *machine) conclude(e *entry, o Outcome) {
	o.ID, o.At, o.Cause = e.ID, m.now(), fmt.Sprintf("%.500s", o.Cause)
	e.Outcome = &o
	m.status.count(Ended{e.Name, e.Entity, o})
	m.ended.raise()
	m.endSpan(e)
	if logger := m.logger.With("command", e.Name, "id", e.ID, "from", e.Entity, e.span.Attr()); o.Status == Done {
		logger.Info("a command is done")
	} else {
		logger.Warn("a command is not done", "status", o.Status, "cause", o.Cause)
	}
}
