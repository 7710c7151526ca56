package bridge

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pipit-fn/pipit/internal/spool"
)

// Beyond so many dead letters or bytes, the oldest give way. Their spool has room to spare, so that it never refuses one.
const maxLetters, maxLetterBytes, letterSpool = 10_000, 64 << 20, 256 << 20

// Letter is an event that its function has refused, or has not taken in time.
type Letter struct {
	ID      string `json:"id"`
	Trigger string `json:"trigger"`
	Tenant  string `json:"tenant,omitempty"`
	Entity  string `json:"entity"`
	// Key is the Idempotency-Key, which a replay keeps.
	Key      string    `json:"key"`
	Failed   time.Time `json:"failed"`
	Attempts int       `json:"attempts"`
	// Status is that of the last answer, or 0 if there was none.
	Status int    `json:"status"`
	Error  string `json:"error"`
	// Body is the entity as it came. Lists leave it out.
	Body json.RawMessage `json:"body,omitempty"`
}

// storedLetter is the state of a letter's stream, whose one record is the event.
type storedLetter struct {
	Version int `json:"version"`
	// Number gives the order, whatever the clock has done.
	Number uint64 `json:"number"`
	Size   int    `json:"size"`
	Letter
}

// letterbox has a spool of its own, so that dead letters and waiting events never crowd each other out.
type letterbox struct {
	spool    *spool.Spool
	logger   *slog.Logger
	capacity int
	dropped  atomic.Int64

	mu      sync.Mutex
	letters []*storedLetter // oldest first
	bytes   int
}

func openLetterbox(dir string, logger *slog.Logger) (*letterbox, error) {
	s, err := spool.Open(dir, spool.Options{Limits: spool.Limits{Size: letterSpool}, Logger: logger})
	if err != nil {
		return nil, err
	}
	box := &letterbox{spool: s, logger: logger, capacity: maxLetters}
	for _, stream := range s.Streams() {
		l := new(storedLetter)
		if stream.State == nil { // the spool has reported its damage
			continue
		} else if err := decodeState("the dead letter "+stream.Name, stream.State, l); err != nil {
			return nil, errors.Join(err, s.Close())
		}
		box.letters, box.bytes = append(box.letters, l), box.bytes+l.Size
	}
	slices.SortFunc(box.letters, func(a, b *storedLetter) int { return cmp.Compare(a.Number, b.Number) })
	return box, nil
}

// add stores a letter, in place of any with its id.
func (box *letterbox) add(l Letter, e event) error {
	box.mu.Lock()
	defer box.mu.Unlock()
	if i, err := box.find(l.ID); err == nil {
		box.remove(i)
	}
	stored := &storedLetter{Version: formatVersion, Size: len(e.body), Letter: l}
	if len(box.letters) > 0 {
		stored.Number = box.letters[len(box.letters)-1].Number + 1
	}
	state, err := json.Marshal(stored)
	if err != nil {
		return err
	}
	if err := box.spool.Append(spool.Entry{Stream: l.ID, Records: [][]byte{e.encode()}, State: state}); err != nil {
		return err
	}
	box.letters, box.bytes = append(box.letters, stored), box.bytes+stored.Size
	for len(box.letters) > box.capacity || box.bytes > maxLetterBytes {
		if notable(&box.dropped) {
			box.logger.Error("there are too many dead letters, so the oldest are dropped; replay or delete them", "dropped", box.dropped.Load())
		}
		box.remove(0)
	}
	return nil
}

// roomy reports whether under half of the box is in use. Past that, failures that may pass stay
// in the spool, or a long outage would push letters out, and lose what there is room for.
func (box *letterbox) roomy() bool {
	box.mu.Lock()
	defer box.mu.Unlock()
	return 2*len(box.letters) < box.capacity && 2*box.bytes < maxLetterBytes
}

// find and remove need the lock.
func (box *letterbox) find(id string) (int, error) {
	if i := slices.IndexFunc(box.letters, func(l *storedLetter) bool { return l.ID == id }); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("%w: no dead letter has the id %.100q", errNotFound, id)
}

func (box *letterbox) remove(i int) {
	box.spool.Remove(box.letters[i].ID)
	box.bytes -= box.letters[i].Size
	box.letters = slices.Delete(box.letters, i, i+1)
}

// use calls do with a letter and its event, and then removes the letter if do says so.
// Meanwhile the same event cannot become a letter again.
func (box *letterbox) use(id string, do func(Letter, event) (remove bool, _ error)) error {
	box.mu.Lock()
	defer box.mu.Unlock()
	i, err := box.find(id)
	if err != nil {
		return err
	}
	e, err := readEvent(box.spool, id, box.spool.Stream(id).Last)
	if err != nil {
		return fmt.Errorf("reading the dead letter %s: %w", id, err)
	}
	remove, err := do(box.letters[i].Letter, e)
	if remove {
		box.remove(i)
	}
	return err
}

func (box *letterbox) status() LettersStatus {
	box.mu.Lock()
	defer box.mu.Unlock()
	return LettersStatus{Held: len(box.letters), Dropped: box.dropped.Load(), Damage: box.spool.Status().Damage}
}
