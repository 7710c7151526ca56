package faasenv_test

import (
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/runtime/faasenv"
)

func TestFromEnvironment(t *testing.T) {
	t.Setenv("PIPIT_BROKER_URL", "http://127.0.0.1:1026")
	t.Setenv("PIPIT_TIMEOUT", "5s")
	t.Setenv("PIPIT_PUMP_HEALTH_MAX_RTT", "60ms")
	config, err := faasenv.FromEnvironment()
	if err != nil || config.BrokerURL != "http://127.0.0.1:1026" || config.Timeout != 5*time.Second {
		t.Errorf("got %+v, %v", config, err)
	}
	if got := config.Setting("pump-health", "maxRTT"); got != "60ms" {
		t.Errorf("the setting is %q", got)
	}
	t.Setenv("PIPIT_TIMEOUT", "5")
	if _, err := faasenv.FromEnvironment(); err == nil || !strings.Contains(err.Error(), `PIPIT_TIMEOUT is "5"`) {
		t.Errorf("got %v", err)
	}
}

func TestBadRedisURLKeepsItsPassword(t *testing.T) {
	for _, url := range []string{"redis://:hunter2@host:port", "redis://:hunter2/x@host", "http://:hunter2@host"} {
		_, _, err := faasenv.Config{RedisURL: url}.Open()
		if err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v", err)
		}
	}
}
