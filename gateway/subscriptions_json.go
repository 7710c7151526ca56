package gateway

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/internal/folder"
	"github.com/pipit-fn/pipit/internal/textfile"
)

const subscriptionsFile, subscriptionsVersion = "subscriptions.json", 1

// subscriptionJSON has the keys of the configuration.
type subscriptionJSON struct {
	Name      string       `json:"name"`
	Machine   string       `json:"machine"`
	Entity    string       `json:"entity"`
	Type      string       `json:"type,omitempty"`
	Window    int          `json:"window,omitempty"`
	Span      duration     `json:"span,omitempty"`
	Single    bool         `json:"single,omitempty"`
	Heartbeat duration     `json:"heartbeat,omitempty"`
	Sensors   []sensorJSON `json:"sensors"`
}

type sensorJSON struct {
	Sensor
	Sampling duration `json:"sampling,omitempty"`
}

type duration time.Duration

func (d duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

func (d *duration) UnmarshalJSON(text []byte) error {
	parsed, err := time.ParseDuration(strings.Trim(string(text), `"`))
	if *d = duration(parsed); err != nil || parsed <= 0 {
		return fmt.Errorf(`%.100s is not a duration with its unit, such as "50ms"`, text)
	}
	return nil
}

// MarshalJSON writes the form that the routes take, with the entity.
func (s subscription) MarshalJSON() ([]byte, error) {
	out := subscriptionJSON{
		Name: s.Name, Machine: s.Machine, Entity: s.Entity(), Type: s.Type,
		Window: s.Window, Span: duration(s.Span), Single: s.Single, Heartbeat: duration(s.Heartbeat),
	}
	for _, sensor := range s.Sensors {
		out.Sensors = append(out.Sensors, sensorJSON{sensor, duration(sensor.Sampling)})
	}
	return json.Marshal(out)
}

// UnmarshalJSON refuses a key that it does not know.
func (s *subscription) UnmarshalJSON(data []byte) error {
	var in subscriptionJSON
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&in)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a JSON %s", strings.Replace(strings.TrimSpace("the subscription "+mismatch.Field), ".Sensor.", ".", 1), mismatch.Value)
	} else if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	*s = subscription{
		Name: in.Name, Machine: in.Machine, Type: in.Type,
		Window: in.Window, Span: time.Duration(in.Span), Single: in.Single, Heartbeat: time.Duration(in.Heartbeat),
	}
	if in.Entity != "" && in.Entity != s.Entity() {
		return fmt.Errorf("the entity cannot be chosen; it will be %.200s", s.Entity())
	}
	for _, sensor := range in.Sensors {
		sensor.Sensor.Sampling = time.Duration(sensor.Sampling)
		s.Sensors = append(s.Sensors, sensor.Sensor)
	}
	return nil
}

type storedSubscriptions struct {
	Version       int            `json:"version"`
	Subscriptions []subscription `json:"subscriptions"`
}

func loadSubscriptions(dir string) ([]subscription, error) {
	path := filepath.Join(dir, subscriptionsFile)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	text, err := textfile.Read(path)
	if err != nil {
		return nil, err
	}
	var stored storedSubscriptions
	var head struct{ Version int }
	if err = json.Unmarshal([]byte(text), &head); err == nil && head.Version != subscriptionsVersion {
		return nil, fmt.Errorf("%s has format version %d and this Pipit reads %d", path, head.Version, subscriptionsVersion)
	}
	if err := json.Unmarshal([]byte(text), &stored); err != nil {
		return nil, fmt.Errorf("%s: %w; mend it, or delete it to start without the added subscriptions", path, err)
	}
	names := map[string]bool{}
	for _, s := range stored.Subscriptions {
		if names[s.Name] {
			return nil, fmt.Errorf("%s: two subscriptions are named %s", path, s.Name)
		}
		names[s.Name] = true
	}
	return stored.Subscriptions, nil
}

func saveSubscriptions(dir string, all []subscription) error {
	text, err := json.MarshalIndent(storedSubscriptions{subscriptionsVersion, all}, "", "  ")
	if err != nil {
		return err
	}
	return folder.WriteFile(filepath.Join(dir, subscriptionsFile), append(text, '\n'))
}
