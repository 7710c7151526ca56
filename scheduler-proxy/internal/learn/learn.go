// Package learn improves the DQN from a site's live calls.
//
// It works in rounds. It records some calls, trains a copy of the network on them beside
// simulated worlds, and keeps the copy only if it still does well in simulated
// worlds that it has not seen, and then no worse on live calls, taking turns with the weights in use.
// Only the recording and the counting are on the calls' path.
package learn

import (
	"cmp"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/scheduler-proxy/dqn"
	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
)

// Config is what a learner needs.
type Config struct {
	// Base is the extended DQN that learning starts from, and is held to.
	Base policy.Policy
	// Dir is where the weights are kept.
	Dir    string
	Logger *slog.Logger
}

// Status says what a learner has done since the start.
type Status struct {
	// Phase is recording, training, trial or resting.
	Phase string `json:"phase"`
	// Learnt is set if the weights in use were learnt here, perhaps before a restart.
	Learnt bool `json:"learnt"`
	// Rounds counts those that have ended, and Adopted those whose weights were taken.
	Rounds  int `json:"rounds"`
	Adopted int `json:"adopted"`
	// Last says how the latest round ended.
	Last string `json:"last,omitempty"`
}

// Learner is a [policy.Policy] that improves. It is safe for concurrent use.
type Learner struct {
	plan
	store store
	// unreadable is set if the stored file could not be read, and so must not be replaced.
	unreadable bool
	base       *dqn.Network
	logger     *slog.Logger

	mu      sync.Mutex
	status  Status
	current *dqn.Network
	// chooser follows the current network, or the candidate in its turns.
	chooser policy.DQN
	random  *rand.Rand
	// At most one of these is set.
	recording *recording
	trial     *trial
}

// Open reads the weights that have been learnt before, if there are any. It writes nothing.
// If previous has the same base and folder, it returns that.
func Open(config Config, previous *Learner) (*Learner, error) {
	base, ok := config.Base.(*policy.DQN)
	if !ok || base.Variant != policy.Extended {
		return nil, errors.New("only the extended DQN can learn; turn learn off, or leave the policy at its default")
	}
	store, err := newStore(config.Dir, base.Network)
	if err != nil {
		return nil, err
	}
	if previous != nil && previous.store == store {
		return previous, nil
	}
	l := &Learner{
		plan: usualPlan, store: store, base: base.Network, logger: cmp.Or(config.Logger, slog.Default()), current: base.Network,
		chooser: policy.DQN{Variant: policy.Extended}, random: rand.New(rand.NewPCG(rand.Uint64(), 0)), status: Status{Phase: "resting"},
	}
	// Calls matter more than what was learnt, so a file that cannot be read does not stop them.
	if learnt, err := store.read(); err != nil {
		l.unreadable = true
		l.logger.Error("what was learnt cannot be used; nothing is stored until the file is moved away and the proxy restarted", "error", err)
	} else if learnt != nil {
		l.current, l.status.Learnt = learnt, true
	}
	return l, nil
}

// Status returns it.
func (l *Learner) Status() Status {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.status
}

// Score implements [policy.Policy].
func (l *Learner) Score(s *policy.Situation, scores []float32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.chooser.Network = l.current; l.trial != nil && l.trial.candidatesTurn() {
		l.chooser.Network = l.trial.candidate
	}
	if l.chooser.Score(s, scores); l.recording != nil {
		l.recording.explore(s, l.chooser.State(), scores, l.random)
	}
}

// A Lesson is a call that the learner follows. [Lesson.End] must be called at its answer, even if it is nil.
type Lesson struct {
	learner *Learner
	weights policy.Weights
	par     float64
	// note takes the call's cost, under the learner's lock.
	note func(cost float64)
}

// Begin must follow the Score of each call's first attempt, with the provider that it goes to.
func (l *Learner) Begin(function string, s *policy.Situation, provider int) *Lesson {
	l.mu.Lock()
	defer l.mu.Unlock()
	var note func(float64)
	if l.recording != nil {
		note = l.recording.begin(function, s, l.chooser.State(), provider)
	} else if l.trial != nil {
		note = l.trial.begin()
	}
	if note == nil {
		return nil
	}
	return &Lesson{l, s.Weights, s.Par, note}
}

// End takes the call's time and attempts, and what is known of the provider that answered.
func (n *Lesson) End(took time.Duration, attempts int, price, cpu float64, failed bool) {
	if n == nil {
		return
	}
	cost := n.weights.Cost(float64(took)/float64(time.Millisecond), price, cpu) + policy.Effort(attempts, n.par)
	if failed {
		cost += n.weights.Penalty(n.par)
	}
	n.learner.mu.Lock()
	defer n.learner.mu.Unlock()
	n.note(cost)
}
