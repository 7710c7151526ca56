package bridge

import "github.com/pipit-fn/pipit/runtime/ngsild"

// MaxRepeats is how many calls a kill may have a lane make again.
const MaxRepeats = maxRepeats

// Ready reports whether every trigger has its subscription, and has once listed the broker's entities.
func (b *Bridge) Ready() bool {
	for _, r := range b.routes {
		if !b.manifest.surveyed(r.Name) {
			return false
		}
	}
	return b.unsubscribed.Load() == 0
}

// Position is the last seq of an epoch that the one trigger has put in order.
func (b *Bridge) Position(entity string) (at ngsild.Stamp) {
	for _, s := range b.allSources() {
		s.mu.Lock()
		if epochs := s.position.Epochs; s.entity == entity && len(epochs) > 0 {
			at = epochs[len(epochs)-1]
		}
		s.mu.Unlock()
	}
	return at
}

// KeepLetters lowers the bound on dead letters.
func (b *Bridge) KeepLetters(n int) {
	b.letters.mu.Lock()
	defer b.letters.mu.Unlock()
	b.letters.capacity = n
}

// ForgetOne is what the bridge does at its limit of entities.
func (b *Bridge) ForgetOne() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.forgetOne()
}

// ReplayAll is POST /letters/replay.
func (b *Bridge) ReplayAll(trigger string) (int, error) { return b.replayAll(trigger) }

// DeleteLetters is DELETE /letters.
func (b *Bridge) DeleteLetters(trigger string) int { return b.deleteLetters(trigger) }
