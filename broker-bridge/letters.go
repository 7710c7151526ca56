package bridge

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// errNoTrigger means that a dead letter cannot be replayed, as its trigger is no longer configured.
var errNoTrigger = errors.New("its trigger is not configured")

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

// letter returns one dead letter with its body, or [errNotFound].
func (b *Bridge) letter(id string) (whole Letter, _ error) {
	err := b.letters.use(id, func(l Letter, e event) (bool, error) {
		whole, whole.Body = l, json.RawMessage(e.body)
		return false, nil
	})
	return whole, err
}

// replay queues a dead letter's event behind those that its entity has now, whatever its
// age, and deletes the letter. If the event fails again, it is a letter with the same id.
func (b *Bridge) replay(id string) error {
	return b.letters.use(id, func(l Letter, e event) (bool, error) {
		r := b.routes[subscriptionID(l.Trigger)]
		if r == nil {
			return false, fmt.Errorf("the dead letter %s cannot be replayed: %w; put %s back, or delete the letter", id, errNoTrigger, l.Trigger)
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

// deleteLetter deletes a dead letter, or returns [errNotFound].
func (b *Bridge) deleteLetter(id string) error {
	b.letters.mu.Lock()
	defer b.letters.mu.Unlock()
	i, err := b.letters.find(id)
	if err == nil {
		b.letters.remove(i)
	}
	return err
}

// replayAll replays what [Bridge.Letters] lists, in that order, and counts those replayed.
// One that cannot be replayed stays, and the error is that of the first such.
func (b *Bridge) replayAll(trigger string) (int, error) { return b.eachLetter(trigger, b.replay) }

// deleteLetters deletes what [Bridge.Letters] lists, and counts it.
func (b *Bridge) deleteLetters(trigger string) int {
	deleted, _ := b.eachLetter(trigger, b.deleteLetter) // which fails only for one that is gone
	return deleted
}

func (b *Bridge) eachLetter(trigger string, do func(id string) error) (done int, first error) {
	left := 0
	for _, l := range b.Letters(trigger) {
		if err := do(l.ID); err == nil {
			done++
		} else if !errors.Is(err, errNotFound) { // or another caller has dealt with it
			left, first = left+1, cmp.Or(first, err)
		}
	}
	if left > 0 {
		return done, fmt.Errorf("%d done and %d left: %w", done, left, first)
	}
	return done, nil
}
