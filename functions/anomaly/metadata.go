package anomaly

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// Where a model keeps its [Metadata], as JSON, and the version of that format.
const (
	MetadataKey     = "pipit.anomaly"
	MetadataVersion = 1
)

// ErrNoSensors is the error of a model whose sensors neither its metadata nor a setting names.
var ErrNoSensors = errors.New("nothing names its sensors; list them in the setting sensors, in the order of its input")

// Metadata says how to use a model. The fields from Sensors to Scale are also
// settings, which win, and [Settings] says what they mean.
type Metadata struct {
	Version     int       `json:"version"`
	Sensors     []string  `json:"sensors"`
	Threshold   *float64  `json:"threshold,omitempty"`
	Window      int       `json:"window,omitempty"`
	Layout      string    `json:"layout,omitempty"`
	Kind        string    `json:"kind,omitempty"`
	Output      string    `json:"output,omitempty"`
	Column      *int      `json:"column,omitempty"`
	Direction   string    `json:"direction,omitempty"`
	Loss        string    `json:"loss,omitempty"`
	NormalLabel *float64  `json:"normalLabel,omitempty"`
	Mean        []float64 `json:"mean,omitempty"`
	Scale       []float64 `json:"scale,omitempty"`

	// Shares names an output that has each sensor's part in the score.
	Shares string `json:"shares,omitempty"`
	// MinRows, if set, is how few rows the model can judge. The rows that its
	// window then lacks come first, and have the value [Padding].
	MinRows int `json:"minRows,omitempty"`
}

// The words that settings choose from.
const (
	rowsFirst, sensorsFirst             = "rows-first", "sensors-first"
	kindRebuilt, kindScore, kindLabel   = "reconstruction", "score", "label"
	highIsAnomalous, lowIsAnomalous     = "high", "low"
	meanSquaredError, meanAbsoluteError = "mse", "mae"
)

// readMetadata lays the settings over what a model stores, which may be nothing.
func readMetadata(stored string, setting func(name string) string) (m Metadata, err error) {
	if stored != "" {
		// The version comes first, as a later one may have other fields.
		if json.Unmarshal([]byte(stored), &m) == nil && m.Version != MetadataVersion {
			return m, fmt.Errorf("it has metadata of version %d; this release reads %d", m.Version, MetadataVersion)
		}
		decoder := json.NewDecoder(strings.NewReader(stored))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&m); err != nil {
			return m, fmt.Errorf("its %s metadata: %w", MetadataKey, err)
		}
	}
	for _, s := range Settings() {
		if text := strings.TrimSpace(setting(s.Name)); text != "" {
			if err := s.set(&m, text); err != nil {
				return m, fmt.Errorf("the setting %s: %w", s.Name, err)
			}
		}
	}
	return m, m.check()
}

func (m Metadata) check() error {
	if len(m.Sensors) == 0 {
		return ErrNoSensors
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(m.Sensors))); len(distinct) < len(m.Sensors) || distinct[0] == "" {
		return fmt.Errorf("the sensors %q have a name that is blank or repeated", m.Sensors)
	}
	if slices.Contains(m.Scale, 0) {
		return errors.New("scale has a 0, which nothing can be divided by; use 1 for a sensor that never moved")
	}
	return cmp.Or(
		oneOf("layout", m.Layout, rowsFirst, sensorsFirst),
		oneOf("kind", m.Kind, kindRebuilt, kindScore, kindLabel),
		oneOf("direction", m.Direction, highIsAnomalous, lowIsAnomalous),
		oneOf("loss", m.Loss, meanSquaredError, meanAbsoluteError))
}

func oneOf(name, word string, choices ...string) error {
	if word != "" && !slices.Contains(choices, word) {
		return fmt.Errorf("%s is %q; want %s", name, word, strings.Join(choices, " or "))
	}
	return nil
}

func finite(v float64) bool { return !math.IsNaN(v) && !math.IsInf(v, 0) }
