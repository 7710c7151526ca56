package host

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"unicode/utf16"
)

// MaxInline is the size of the largest output that a run's last step answers with. A larger one is stored.
const MaxInline = 1 << 20

// Run is what the scheduler-proxy tells a step of a workflow's run.
type Run struct {
	// ID is a UUID, and the chain in the run's keys.
	ID string `json:"id"`
	// Bundled says that the input is a bundle.
	Bundled bool `json:"bundled,omitempty"`
	// Last asks for the output in the response.
	Last bool `json:"last,omitempty"`
	// Again says that the step's earlier output is gone. The handler then runs even if its change
	// of faas.State has been committed: on the state that it found then, and without changing it a second time.
	Again bool `json:"again,omitempty"`
	// Placement is a skylark.Placement, for the election.
	Placement json.RawMessage `json:"placement,omitempty"`
}

// StepReport is what a step tells the scheduler-proxy in return.
type StepReport struct {
	// ReadFrom is the address of the node that the input came from, and Local says that this is the step's own.
	ReadFrom string `json:"readFrom,omitempty"`
	Local    bool   `json:"local,omitempty"`
	// Unreadable says that the input state is gone, or that no node with it answered.
	Unreadable bool    `json:"unreadable,omitempty"`
	ReadBytes  int     `json:"readBytes,omitempty"`
	ReadMs     float64 `json:"readMs,omitempty"`
	WroteBytes int     `json:"wroteBytes,omitempty"`
	WriteMs    float64 `json:"writeMs,omitempty"`
	// PassedBytes is the part of WroteBytes that the next step most likely reads: of a chain, only its last output.
	PassedBytes int `json:"passedBytes,omitempty"`
	// Bundled says that the output is a bundle, and Inline that the response's body is the output, not its key.
	Bundled bool `json:"bundled,omitempty"`
	Inline  bool `json:"inline,omitempty"`
	// Strays says that the step may have left state behind that its answer does not name.
	Strays bool `json:"strays,omitempty"`
	// Host and Notes are those of the [StepReceipt].
	Host  string   `json:"host,omitempty"`
	Notes []string `json:"notes,omitempty"`
}

// encode keeps to ASCII, and to a size that every platform allows a header.
func (r StepReport) encode() string {
	const mostNotes, longestNote = 3, 200
	r.Notes = slices.Clone(r.Notes[:min(len(r.Notes), mostNotes)])
	for i, note := range r.Notes {
		r.Notes[i] = note[:min(len(note), longestNote)]
	}
	text, _ := json.Marshal(r) // its numbers are finite
	return asciiJSON(text)
}

// Header returns the value of [HeaderRun].
func (r Run) Header() (string, error) {
	text, err := json.Marshal(r)
	return asciiJSON(text), err
}

func asciiJSON(text []byte) string {
	var ascii []byte
	for _, unit := range utf16.Encode(bytes.Runes(text)) {
		if unit <= '~' {
			ascii = append(ascii, byte(unit))
		} else {
			ascii = append(append(ascii, `\u`...), strconv.FormatUint(1<<16|uint64(unit), 16)[1:]...)
		}
	}
	return string(ascii)
}
