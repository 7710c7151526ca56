package classifier

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Where a model keeps its [Metadata], as JSON, and the version of that format.
const (
	MetadataKey     = "pipit.wildfire"
	MetadataVersion = 1
)

// Metadata says how to use a model. All but Version may be left out, and a setting
// of the same name overrides each of those but NeedsFlame.
type Metadata struct {
	Version int `json:"version"`
	// Layout is "nchw" or "nhwc", and Side the pixels each way, where the input's shape does not say.
	Layout string `json:"layout,omitempty"`
	Side   int    `json:"side,omitempty"`
	// Channels is "rgb", the default, or "bgr".
	Channels string `json:"channels,omitempty"`
	// A pixel is scaled to run from 0 to Range, by default 1. Then Mean is subtracted and
	// the rest divided by Std. Those have one value, or one for each channel in the model's order.
	Range float64   `json:"range,omitempty"`
	Mean  []float64 `json:"mean,omitempty"`
	Std   []float64 `json:"std,omitempty"`
	// Scores is "logits" or "probabilities". By default the model is tried on a few pictures to see.
	Scores string `json:"scores,omitempty"`
	// FireClass is the index of fire among the outputs. A single output is taken to
	// be that of class 1, which is then the default.
	FireClass *int `json:"fireClass,omitempty"`
	// Threshold is the least probability that counts as fire, by default 0.5.
	Threshold float64 `json:"threshold,omitempty"`
	// NeedsFlame says that the model is to judge only pictures with some flame colour.
	NeedsFlame bool `json:"needsFlame,omitempty"`
}

const (
	logits        = "logits"
	probabilities = "probabilities"
	maxSide       = 2048
)

// Settings lists the names that [Load] reads.
func Settings() []string {
	return []string{"model", "layout", "side", "channels", "range", "mean", "std", "scores", "fireClass", "threshold"}
}

// Prefixed returns a setting's name under a prefix: confirm and model give confirmModel.
func Prefixed(prefix, name string) string {
	if prefix == "" {
		return name
	}
	return prefix + strings.ToUpper(name[:1]) + name[1:]
}

func (m *Metadata) read(text string) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(m)
	if m.Version != MetadataVersion && (err == nil || m.Version != 0) {
		return fmt.Errorf("its %s metadata is of version %d; this release reads %d", MetadataKey, m.Version, MetadataVersion)
	} else if err != nil {
		return fmt.Errorf("its %s metadata: %w", MetadataKey, err)
	}
	return nil
}

func (m *Metadata) set(name, text string) (err error) {
	switch name {
	case "layout":
		m.Layout = strings.ToLower(text)
	case "channels":
		m.Channels = strings.ToLower(text)
	case "scores":
		m.Scores = strings.ToLower(text)
	case "side":
		m.Side, err = strconv.Atoi(text)
	case "fireClass":
		m.FireClass = new(0)
		*m.FireClass, err = strconv.Atoi(text)
	case "range":
		m.Range, err = positive(text)
	case "threshold":
		m.Threshold, err = positive(text)
	case "mean":
		m.Mean, err = numbers(text)
	case "std":
		m.Std, err = numbers(text)
	}
	return err
}

func positive(text string) (float64, error) {
	values, err := numbers(text)
	if err != nil || len(values) != 1 || values[0] <= 0 {
		return 0, errors.New("want a number over 0")
	}
	return values[0], nil
}

func numbers(text string) (values []float64, err error) {
	for part := range strings.SplitSeq(strings.Trim(text, "[]"), ",") {
		v, err := strconv.ParseFloat(strings.TrimSpace(part), 64)
		if err != nil || math.IsNaN(v) || math.IsInf(v, 0) {
			return nil, errors.New("want numbers with commas between them")
		}
		values = append(values, v)
	}
	return values, nil
}

func (m *Metadata) check() error {
	perChannel := func(values []float64) bool { return len(values) <= 1 || len(values) == 3 }
	switch {
	case !slices.Contains([]string{"", "nchw", "nhwc"}, m.Layout):
		return fmt.Errorf("layout is %q; want nchw or nhwc", m.Layout)
	case !slices.Contains([]string{"", "rgb", "bgr"}, m.Channels):
		return fmt.Errorf("channels is %q; want rgb or bgr", m.Channels)
	case !slices.Contains([]string{"", logits, probabilities}, m.Scores):
		return fmt.Errorf("scores is %q; want %s or %s", m.Scores, logits, probabilities)
	case m.Side < 0 || m.Side > maxSide:
		return fmt.Errorf("side is %d; want 1 to %d", m.Side, maxSide)
	case m.Threshold < 0 || m.Threshold > 1:
		return fmt.Errorf("threshold is %g; want a probability, up to 1", m.Threshold)
	case m.Range < 0 || !perChannel(m.Mean) || !perChannel(m.Std) || slices.Contains(m.Std, 0):
		return errors.New("range must be positive, mean and std need one value or three, and std may not be 0")
	}
	return nil
}
