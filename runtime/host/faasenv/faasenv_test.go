package faasenv_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/skylark"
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

func TestOpenFaaSTimeouts(t *testing.T) {
	for _, c := range []struct {
		own, exec, write string
		want             time.Duration
	}{
		{"", "", "", 30 * time.Second}, {"", "90", "", 90 * time.Second}, {"", "0s", "2m", 2 * time.Minute},
		{"", "1m", "5", 5 * time.Second}, {"10m", "1m", "", 10 * time.Minute},
	} {
		t.Setenv("PIPIT_TIMEOUT", c.own)
		t.Setenv("exec_timeout", c.exec)
		t.Setenv("write_timeout", c.write)
		if config, err := faasenv.FromEnvironment(); err != nil || config.Timeout != c.want {
			t.Errorf("%+v: got %s, %v", c, config.Timeout, err)
		}
	}
}

func TestASecretInAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret")
	t.Setenv("SECRET_FILE", path)
	for text, want := range map[string]string{"hunter2": "hunter2", "\uFEFFhunter2\r\n": "hunter2", "\n": "", "hunter2\nb": "", "h\x00u\x00": ""} {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if got, err := faasenv.Secret("SECRET"); got != want || (err != nil) != (want == "") {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
	t.Setenv("SECRET", "other")
	if _, err := faasenv.Secret("SECRET"); err == nil || !strings.Contains(err.Error(), "both SECRET and SECRET_FILE") {
		t.Errorf("got %v", err)
	}
}

func TestAnUnnamedFunctionSharesNoState(t *testing.T) {
	t.Setenv("PIPIT_STATE_REDIS", "redis://127.0.0.1:1")
	_, err := faasenv.NewInstance(faas.JSON(faasenv.Placeholder, func(context.Context, int) (int, error) { return 0, nil }))
	if err == nil || !strings.Contains(err.Error(), "give it its own name") {
		t.Errorf("got %v", err)
	}
}

func TestSkylarkFromEnvironment(t *testing.T) {
	for name, value := range map[string]string{
		"PIPIT_STATE_REDIS": "rediss://:pw@home:7000/2", "LOCAL_NODE_HOST": "fd00::7", "SKYLARK_ELECT_PORT": "9000", "PIPIT_STATE_ELECT_TOKEN": "t",
		"PIPIT_STATE_NODES": "redis://a, b=redis://c", "PIPIT_STATE_SPLIT_MIB": "2", "PIPIT_STATE_TLS_CA": "ca.pem",
	} {
		t.Setenv(name, value)
	}
	want := skylark.Config{
		Local: "rediss://:pw@[fd00::7]:6379/2", Elect: "http://[fd00::7]:9000", Token: "t",
		Nodes: []string{"redis://a", "b=redis://c"}, SplitAt: 2 << 20, TLS: skylark.TLS{CA: "ca.pem"},
	}
	if config, err := faasenv.FromEnvironment(); err != nil || !reflect.DeepEqual(config.Skylark, want) {
		t.Errorf("got %+v, %v", config.Skylark, err)
	}
}

func TestAnEntitysStateLastsForGoodUnlessItHasATTL(t *testing.T) {
	for ttl, want := range map[string]int{"": 1, "48h": 0} {
		redis := miniredis.RunT(t)
		t.Setenv("PIPIT_STATE_REDIS", "redis://"+redis.Addr())
		t.Setenv("PIPIT_ENTITY_TTL", ttl)
		config, configErr := faasenv.FromEnvironment()
		env, closeEnv, err := config.Open()
		if err = errors.Join(configErr, err); err != nil {
			t.Fatal(err)
		}
		defer closeEnv()
		scope := host.Scope{Function: "alarm", Entity: "urn:a"}
		for key, state := range [][]byte{[]byte("raised"), nil} { // a call that changes nothing keeps it too
			if err := env.Entities.Commit(t.Context(), scope, strconv.Itoa(key), host.Snapshot{State: state, Output: []byte("x")}); err != nil {
				t.Fatal(err)
			}
			redis.FastForward(47 * time.Hour)
		}
		if got, err := env.Entities.Load(t.Context(), scope, ""); string(got.State) != "raised" {
			t.Errorf("with %q, the state in use is %q, %v", ttl, got.State, err)
		}
		if redis.FastForward(31 * 24 * time.Hour); len(redis.Keys()) != want {
			t.Errorf("with %q, a month later there are the keys %q", ttl, redis.Keys())
		}
	}
}

func TestTheBrokersCredentialsComeFromTheEnvironment(t *testing.T) {
	broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, r.Header.Get("Authorization"), ", ", r.Header.Get("X-Api-Key"))
	}))
	defer broker.Close()
	t.Setenv("PIPIT_BROKER_URL", broker.URL)
	t.Setenv("PIPIT_BROKER_TOKEN", "token")
	t.Setenv("PIPIT_BROKER_HEADERS", `{"X-Api-Key": "key"}`)
	config, configErr := faasenv.FromEnvironment()
	client, err := config.Broker()
	if err = errors.Join(configErr, err); err != nil {
		t.Fatal(err)
	}
	if got, err := client.Do(t.Context(), http.MethodGet, "/types", nil); string(got) != "Bearer token, key" {
		t.Errorf("got %s, %v", got, err)
	}
	t.Setenv("PIPIT_BROKER_HEADERS", "X-Api-Key: hunter2")
	if _, err := faasenv.FromEnvironment(); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
