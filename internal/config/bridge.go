package config

import (
	"time"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
)

// Bridge is the broker-bridge.
type Bridge struct {
	// URL is where the broker reaches it. The default is the address that it listens on.
	URL string `yaml:"url"`
}

// WithReminders gives the alarm function's trigger the reminders by which it notices a machine's silence.
func WithReminders(t bridge.Trigger) bridge.Trigger {
	if t.Function == "alarm" && t.Type == "AnomalyResult" && t.RemindAfter == 0 {
		t.RemindAfter = 2 * time.Second
	}
	return t
}
