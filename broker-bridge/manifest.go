package bridge

import (
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/internal/spool"
)

const streamManifest = "manifest"

// manifest is what the bridge remembers of its configurations.
type manifest struct {
	spool *spool.Spool
	mu    sync.Mutex

	Version  int                      `json:"version"`
	Triggers map[string]triggerRecord `json:"triggers"`
	// Places are where it may have subscriptions.
	Places []place `json:"places"`
}

type triggerRecord struct {
	// Since is when the trigger was first configured to select these entities.
	Since   time.Time `json:"since"`
	Selects [3]string `json:"selects"`
	// Surveyed says that the entities of that time have been noted, so that any other is news.
	Surveyed bool `json:"surveyed"`
}

type place struct {
	Tenant   string `json:"tenant"`
	Endpoint string `json:"endpoint"`
}

// decodeState reads a stream's state, which is a JSON object with a version.
func decodeState[T manifest | position | storedLetter](what string, state []byte, into *T) error {
	var head struct{ Version int }
	if err := json.Unmarshal(state, &head); err != nil {
		return fmt.Errorf("%s cannot be read: %w", what, err)
	} else if err := checkVersion(what, head.Version); err != nil {
		return err
	} else if err := json.Unmarshal(state, into); err != nil {
		return fmt.Errorf("%s cannot be read: %w", what, err)
	}
	return nil
}

func readManifest(s *spool.Spool) (*manifest, error) {
	m := &manifest{spool: s, Version: formatVersion}
	if state := s.Stream(streamManifest).State; state != nil {
		return m, decodeState("the bridge's spool", state, m)
	}
	return m, nil
}

// update stores the manifest as edit leaves it, if that differs from what is stored.
func (m *manifest) update(edit func()) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	edit()
	state, err := json.Marshal(m)
	if err != nil || slices.Equal(state, m.spool.Stream(streamManifest).State) {
		return err
	}
	return m.spool.Append(spool.Entry{Stream: streamManifest, State: state})
}

func (m *manifest) surveyed(trigger string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.Triggers[trigger].Surveyed
}

func (m *manifest) setSurveyed(trigger string) error {
	return m.update(func() {
		record := m.Triggers[trigger]
		record.Surveyed = true
		m.Triggers[trigger] = record
	})
}

// adopt records the configured triggers, and tells each route since when it has been.
func (b *Bridge) adopt() error {
	m := b.manifest
	return m.update(func() {
		triggers := map[string]triggerRecord{}
		for _, r := range b.routes {
			record := m.Triggers[r.Name]
			if selects := [3]string{r.Tenant, r.Type, r.IDPattern}; record.Selects != selects {
				record = triggerRecord{Since: b.opened, Selects: selects}
			}
			triggers[r.Name], r.rules.since, r.rules.opened = record, record.Since, b.opened
			r.knowsAll.Store(record.Surveyed)
			if here := (place{r.Tenant, b.endpoint()}); !slices.Contains(m.Places, here) {
				m.Places = append(m.Places, here)
			}
		}
		m.Triggers = triggers
	})
}
