package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/runtime/host/trace"
)

const (
	journalVersion = 1
	// remembered is how many of a machine's commands are known by their ids.
	remembered = 1000
)

// key identifies a command: the entity and attribute that held it, and its id.
type key struct {
	Entity string `json:"entity"`
	Name   string `json:"name"`
	ID     string `json:"id"`
}

// entry is what is known of a command. Each change is stored as a whole new record.
type entry struct {
	key
	IssuedAt    time.Time `json:"issuedAt,omitzero"`
	Traceparent string    `json:"traceparent,omitempty"`
	// Sent is stored before anything is.
	Sent    bool     `json:"sent,omitempty"`
	Outcome *Outcome `json:"outcome,omitempty"`
	// Reported means that the broker has the outcome.
	Reported bool `json:"reported,omitempty"`

	record uint64 // its latest, or 0
	span   trace.Span
}

// marks are the state of a machine's stream.
type marks struct {
	Version int `json:"version"`
	// Floor bounds what has been forgotten: a command issued until then may have run.
	Floor time.Time `json:"floor"`
	// Newest is when the latest command was issued. Those from before it are superseded.
	Newest time.Time `json:"newest"`
	// Clock is the latest time that the gateway has seen.
	Clock time.Time `json:"clock"`
}

// journal is one machine's stream of the spool. Its user holds a lock.
type journal struct {
	spool  *spool.Spool
	stream string
	marks
	entries []*entry // oldest first
	byKey   map[key]*entry
}

// readJournal changes nothing on disk. Unless it is whole, commands that were sent may be missing from it.
func readJournal(s *spool.Spool, name string) (j *journal, whole bool, err error) {
	j = &journal{spool: s, stream: name, marks: marks{Version: journalVersion}, byKey: map[key]*entry{}}
	stream := s.Stream(name)
	whole = s.Status().Damage == "" && stream.State != nil
	if stream.State != nil {
		if err := json.Unmarshal(stream.State, &j.marks); j.Version != journalVersion {
			return nil, false, fmt.Errorf("it has format version %d and this Pipit reads %d; update Pipit", j.Version, journalVersion)
		} else if err != nil {
			return nil, false, err
		}
	}
	for n := stream.Done + 1; n <= stream.Last; n++ {
		e := &entry{record: n}
		data, err := s.Read(name, n)
		if errors.Is(err, spool.ErrGone) {
			whole = false
			continue
		} else if err == nil {
			err = json.Unmarshal(data, e)
		}
		if err != nil {
			return nil, false, err
		}
		if earlier := j.byKey[e.key]; earlier != nil {
			*earlier = *e
		} else {
			j.add(e)
		}
	}
	return j, whole, nil
}

// add remembers a command, without storing it.
func (j *journal) add(e *entry) {
	j.entries, j.byKey[e.key] = append(j.entries, e), e
}

// store makes the marks and the entries durable. It returns how many outcomes that
// the broker never got it has forgotten to make room.
func (j *journal) store(entries ...*entry) (unreported int, err error) {
	for len(j.entries) > remembered {
		i := slices.IndexFunc(j.entries, func(e *entry) bool { return e.Outcome != nil }) // few are under way
		e := j.entries[i]
		if e.Sent {
			j.Floor = later(j.Floor, e.IssuedAt)
		}
		if !e.Reported {
			unreported++
		}
		j.entries = slices.Delete(j.entries, i, i+1)
		delete(j.byKey, e.key)
	}
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return j.byKey[e.key] != e })
	add := spool.Entry{Stream: j.stream, Records: make([][]byte, len(entries))}
	for i, e := range entries {
		if add.Records[i], err = json.Marshal(e); err != nil {
			return unreported, err
		}
	}
	if add.State, err = json.Marshal(j.marks); err == nil {
		err = j.spool.Append(add)
	}
	if err != nil {
		return unreported, err
	}

	last := j.spool.Stream(j.stream).Last
	for i, e := range entries {
		e.record = last - uint64(len(entries)-1-i)
	}
	needless := last
	for _, e := range j.entries {
		if e.record > 0 {
			needless = min(needless, e.record-1)
		}
	}
	j.spool.Done(j.stream, needless)
	return unreported, nil
}
