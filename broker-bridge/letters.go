package bridge

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// ErrNoTrigger means that a dead letter cannot be replayed, as its trigger is no longer configured.
var ErrNoTrigger = errors.New("its trigger is not configured")

// Letters lists a trigger's dead letters, or with no name all of them: oldest first, and without their bodies.
func (b *Bridge) Letters(trigger string) []Letter {
	b.letters.mu.Lock()
	defer b.letters.mu.Unlock()
	list := []Letter{}
	for _, l := range b.letters.letters {
		if trigger == "" || l.Trigger == trigger {
			list = append(list, l.Letter)
		}
	}
	return list
}

// Letter returns one dead letter with its body, or [ErrNotFound].
func (b *Bridge) Letter(id string) (whole Letter, _ error) {
	err := b.letters.use(id, func(l Letter, e event) (bool, error) {
		whole, whole.Body = l, json.RawMessage(e.body)
		return false, nil
	})
	return whole, err
}

// Replay queues a dead letter's event behind those that its entity has now, whatever its
// age, and deletes the letter. If the event fails again, it is a letter with the same id.
func (b *Bridge) Replay(id string) error {
	return b.letters.use(id, func(l Letter, e event) (bool, error) {
		r := b.routes[subscriptionID(l.Trigger)]
		if r == nil {
			return false, fmt.Errorf("the dead letter %s cannot be replayed: %w; put %s back, or delete the letter", id, ErrNoTrigger, l.Trigger)
		}
		e.arrived, e.born = time.Now(), time.Time{}
		err := b.withOne(sourceID{r, l.Tenant, l.Entity}, func(s *source) error {
			c := s.change()
			c.replayed = []event{e}
			return b.commit(c)
		})
		return err == nil, err
	})
}

// DeleteLetter deletes a dead letter, or returns [ErrNotFound].
func (b *Bridge) DeleteLetter(id string) error {
	b.letters.mu.Lock()
	defer b.letters.mu.Unlock()
	i, err := b.letters.find(id)
	if err == nil {
		b.letters.remove(i)
	}
	return err
}

// ReplayAll replays what [Bridge.Letters] lists, in that order, and counts those replayed.
// One that cannot be replayed stays, and the error is that of the first such.
func (b *Bridge) ReplayAll(trigger string) (int, error) { return b.eachLetter(trigger, b.Replay) }

// DeleteLetters deletes what [Bridge.Letters] lists, and counts it.
func (b *Bridge) DeleteLetters(trigger string) int {
	deleted, _ := b.eachLetter(trigger, b.DeleteLetter) // which fails only for one that is gone
	return deleted
}

func (b *Bridge) eachLetter(trigger string, do func(id string) error) (done int, first error) {
	left := 0
	for _, l := range b.Letters(trigger) {
		if err := do(l.ID); err == nil {
			done++
		} else if !errors.Is(err, ErrNotFound) { // or another caller has dealt with it
			left, first = left+1, cmp.Or(first, err)
		}
	}
	if left > 0 {
		return done, fmt.Errorf("%d done and %d left: %w", done, left, first)
	}
	return done, nil
}
