package dqn

import (
	"encoding/json"
	"fmt"
)

const fileVersion = 1

// File is a network as it is stored, with what it is for and how it was made.
type File struct {
	// State names the features that the network was trained on.
	State string
	// Command reproduces the weights.
	Command string
	Network *Network
}

type fileJSON struct {
	Version  int       `json:"version"`
	State    string    `json:"state"`
	Command  string    `json:"command"`
	Features int       `json:"features"`
	Weights  []float32 `json:"weights"`
}

// Encode returns the file's bytes, which are JSON.
func (f File) Encode() ([]byte, error) {
	data, err := json.Marshal(fileJSON{fileVersion, f.State, f.Command, f.Network.features, f.Network.params})
	return append(data, '\n'), err
}

// Decode reads a file, which must be for the given state and number of features.
func Decode(data []byte, state string, features int) (File, error) {
	var in fileJSON
	if err := json.Unmarshal(data, &in); err != nil {
		return File{}, fmt.Errorf("not a file of weights: %w", err)
	}
	network := newNetwork(features)
	switch {
	case in.Version != fileVersion:
		return File{}, fmt.Errorf("the weights have format version %d; this release reads %d", in.Version, fileVersion)
	case in.State != state || in.Features != features:
		return File{}, fmt.Errorf("the weights are for the state %q of %d features, not %q of %d", in.State, in.Features, state, features)
	case len(in.Weights) != len(network.params):
		return File{}, fmt.Errorf("the file has %d weights; want %d", len(in.Weights), len(network.params))
	}
	copy(network.params, in.Weights)
	return File{in.State, in.Command, network}, nil
}
