package bridge

import (
	"slices"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// maxEpochs and maxMarks bound what a position remembers. A duplicate from
// further back is delivered again, with the key that it had.
const maxEpochs, maxMarks = 8, 8

// position is how far a source has come. It is stored with the events that move it,
// and its slices are replaced rather than changed, so that a copy can be given up.
type position struct {
	Version int `json:"version"`
	// Epochs holds the last seq that was put in order, of each epoch. The last to move is last.
	Epochs []ngsild.Stamp `json:"epochs,omitempty"`
	// Assumed says that the position was taken from a list, not from an event. A
	// notification that was on its way then is still an event.
	Assumed bool `json:"assumed,omitempty"`
	// Windowed says that a gateway writes the entity.
	Windowed bool `json:"windowed,omitempty"`
	// Latest is the latest observation among a function's results.
	Latest time.Time `json:"latest,omitzero"`
	// Marks stand for the last notifications of an entity without a stamp, and State is its last fingerprint.
	Marks []string `json:"marks,omitempty"`
	State uint64   `json:"state,omitempty"`
	Clock clock    `json:"clock,omitzero"`
	// Delivered is the last record that the lane had finished. See [Bridge.checkpoint].
	Delivered uint64 `json:"delivered,omitempty"`
}

func (p *position) seq(epoch string) (seq uint64, known bool) {
	for _, last := range p.Epochs {
		if last.Epoch == epoch {
			return last.Seq, true
		}
	}
	return 0, false
}

func (p *position) moveTo(stamp ngsild.Stamp) {
	epochs := make([]ngsild.Stamp, 0, len(p.Epochs)+1)
	for _, other := range p.Epochs {
		if other.Epoch != stamp.Epoch {
			epochs = append(epochs, other)
		}
	}
	stamp.Epoch = strings.Clone(stamp.Epoch) // or it would keep its whole notification in memory
	p.Epochs, p.Assumed = lastOf(append(epochs, stamp), maxEpochs), false
}

// mark reports whether a notification is new, and remembers it.
func (p *position) mark(mark string) bool {
	if slices.Contains(p.Marks, mark) {
		return false
	}
	p.Marks = lastOf(append(slices.Clip(p.Marks), mark), maxMarks)
	return true
}

func lastOf[T ngsild.Stamp | string](list []T, n int) []T { return list[max(len(list)-n, 0):] }

// rewound reports whether a result with an old seq is new all the same, as it is when
// the function's Redis has gone back to a snapshot.
func (p *position) rewound(e event) bool {
	return !e.windowed && !p.Latest.IsZero() && e.observed.After(p.Latest)
}
