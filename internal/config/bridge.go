package config

import (
	"cmp"
	"log/slog"
	"time"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// BridgeConfig is the bridge's part, with the defaults that come from outside its section: self is the
// address that the bridge listens on, and the gateway is that of gateway.url.
func (c Config) BridgeConfig(broker *ngsild.Client, self, data string, logger *slog.Logger) bridge.Config {
	settings := c.Bridge
	settings.URL = cmp.Or(settings.URL, self)
	if settings.Gateways == nil && c.Gateway.URL != "" {
		settings.Gateways = []string{c.Gateway.URL}
	}
	return bridge.Config{Settings: settings, Triggers: c.Triggers, Broker: broker, ProxyURL: c.Proxy.URL, Token: c.Token, CAFile: c.TLS.CAFile, Data: data, Logger: logger}
}

// WithReminders gives the alarm function's trigger the reminders by which it notices a machine's silence.
func WithReminders(t bridge.Trigger) bridge.Trigger {
	if t.Function == "alarm" && t.Type == "AnomalyResult" && t.RemindAfter == 0 {
		t.RemindAfter = 2 * time.Second
	}
	return t
}
