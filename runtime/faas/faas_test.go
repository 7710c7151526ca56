package faas_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
)

var quiet = slog.New(slog.DiscardHandler)

// invoke takes headers as names and values in turn.
func invoke(t *testing.T, instance host.Instance, body string, headers ...string) host.Response {
	header := http.Header{}
	for i := 0; i < len(headers); i += 2 {
		header.Set(headers[i], headers[i+1])
	}
	return instance.Invoke(t.Context(), host.Request{Header: header.Get, Body: []byte(body)})
}

func expect(t *testing.T, resp host.Response, status int, part string) {
	t.Helper()
	if resp.Status != status || !strings.Contains(string(resp.Body), part) {
		t.Errorf("got %d %s, want %d with %q", resp.Status, resp.Body, status, part)
	}
}

func open(t *testing.T, config faasenv.Config) host.Env {
	config.Logger = quiet
	env, closeEnv, err := config.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(closeEnv)
	return env
}

func echo(_ context.Context, text string) (string, error) { return text, nil }

func TestOutcomes(t *testing.T) {
	type input struct {
		Do string `json:"do"`
	}
	fn := faas.JSON("outcomes", func(_ context.Context, in input) (string, error) {
		switch in.Do {
		case "fail":
			return "", errors.New("valve stuck")
		case "refuse":
			return "", fmt.Errorf("checking: %w", faas.Permanent(errors.New("no such valve")))
		case "skip":
			return "", fmt.Errorf("idle: %w", faas.ErrSkip)
		case "panic":
			panic("password=hunter2")
		}
		return "done", nil
	})
	var log bytes.Buffer
	instance := fn.Instance(host.Env{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	for _, c := range []struct {
		body   string
		status int
		part   string
	}{
		{`{}`, 200, `"done"`},
		{"\uFEFF{}\r\n", 200, `"done"`},
		{`{"do":"fail"}`, 503, "valve stuck"},
		{`{"do":"refuse"}`, 422, "checking: no such valve"},
		{`{"do":"skip"}`, 204, ""},
		{`{"do":"panic"}`, 500, "panicked"},
		{``, 400, "empty"},
		{`{"do":`, 400, "not JSON"},
		{`{} {}`, 400, "not JSON"},
		{`{"do":5}`, 400, `\"do\" is a number`},
	} {
		resp := invoke(t, instance, c.body)
		expect(t, resp, c.status, c.part)
		if strings.Contains(string(resp.Body), "hunter2") {
			t.Error("the panic's text reached the caller")
		}
	}
	if !strings.Contains(log.String(), "hunter2") {
		t.Error("the panic's text is not in the log")
	}
}

func TestStartGatesReadiness(t *testing.T) {
	var first, second int
	fn := faas.JSON("slow", echo,
		faas.OnStart(func(context.Context) error { first++; return nil }),
		faas.OnStart(func(ctx context.Context) error {
			if second++; second == 1 {
				return faas.Permanent(errors.New("cannot open " + faas.Setting(ctx, "model")))
			}
			return nil
		}))
	instance := fn.Instance(host.Env{Logger: quiet, Setting: func(function, name string) string { return function + "." + name }})

	expect(t, invoke(t, instance, `"a"`), 503, "starting function slow: cannot open slow.model")
	if instance.Ready() {
		t.Error("ready after a failed start")
	}
	cold, warm := invoke(t, instance, `"a"`), invoke(t, instance, `"b"`)
	if !instance.Ready() || !cold.Cold || warm.Cold || warm.Instance == "" || warm.Instance != cold.Instance {
		t.Errorf("cold call %+v, warm call %+v", cold, warm)
	}
	if first != 1 || second != 2 {
		t.Errorf("the hooks ran %d and %d times, want 1 and 2", first, second)
	}
}

func TestStartNamesWhatIsMissing(t *testing.T) {
	onEntity := faas.OnEntity("e", func(context.Context, struct{}) (struct{}, error) { return struct{}{}, nil })
	expect(t, invoke(t, onEntity.Instance(host.Env{Logger: quiet}), "{}"), 503, "PIPIT_BROKER_URL")
	expect(t, invoke(t, faas.Step("s", echo).Instance(host.Env{Logger: quiet}), "{}"), 503, "PIPIT_STATE_REDIS")
}

func TestContext(t *testing.T) {
	var info faas.Invocation
	var left time.Duration
	instance := faas.JSON("info", func(ctx context.Context, _ struct{}) (bool, error) {
		deadline, _ := ctx.Deadline()
		info, left = faas.Info(ctx), time.Until(deadline)
		return true, nil
	}).Instance(

		host.Env{Logger: quiet, Timeout: time.Hour})

	expect(t, invoke(t, instance, "", host.HeaderTimeout, "60000", host.HeaderIdempotencyKey, "k", host.HeaderTenant, "plant"), 200, "true")
	if left > time.Minute || info.ID == "" || info.IdempotencyKey != "k" || info.Tenant != "plant" {
		t.Errorf("%+v with %s left", info, left)
	}
	invoke(t, instance, "", host.HeaderTimeout, "99999999")
	if left > time.Hour || left < time.Minute {
		t.Errorf("a caller who waits longer than the function's timeout left it %s", left)
	}
	expect(t, invoke(t, instance, "", host.HeaderTimeout, "soon"), 400, host.HeaderTimeout)
	expect(t, invoke(t, instance, "", host.HeaderIdempotencyKey, strings.Repeat("k", 5000)), 400, "over 2048 bytes")
}

func TestMisusePanicsWithTheCause(t *testing.T) {
	length := func(_ context.Context, text string) (int, error) { return len(text), nil }
	for cause, construct := range map[string]func(){
		"cannot name a function": func() { faas.JSON("My Function", echo) },
		"string is not a struct": func() { faas.OnEntity("a", echo) },
		`type "A&B" holds`: func() {
			faas.OnEntity("a", func(context.Context, pump) (volume, error) { return volume{}, nil }, faas.ResultType("A&B"))
		},
		"applies only to OnEntity":           func() { faas.JSON("a", echo, faas.ResultType("T")) },
		"a returns int, but b takes string":  func() { faas.Bundle(faas.Step("a", length), faas.Step("b", echo)) },
		"b was not made by Step":             func() { faas.Bundle(faas.Step("a", echo), faas.JSON("b", echo)) },
		"the name a is used twice":           func() { faas.Parent("p", faas.Step("a", echo), faas.Step("a", echo)) },
		"a bundle needs at least two steps":  func() { faas.Bundle() },
		"a parent needs at least one child":  func() { faas.Parent("p") },
		"function a: Reads applies only to ": func() { faas.JSON("a", echo, faas.Reads("b")) },
	} {
		t.Run(cause, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, cause) {
					t.Errorf("panic: %s", got)
				}
			}()
			construct()
		})
	}
}

func TestACallsContextIsAnOrdinaryOne(t *testing.T) {
	type key struct{}
	var kept context.Context
	instance := faas.JSON("keep", func(ctx context.Context, wait bool) (int, error) {
		if kept = ctx; wait {
			derived, cancel := context.WithCancel(ctx)
			defer cancel()
			<-derived.Done()
			return 0, context.Cause(derived)
		}
		return 0, nil
	}).Instance(

		host.Env{Timeout: time.Hour})

	parent, cancel := context.WithCancelCause(context.WithValue(t.Context(), key{}, "value"))
	instance.Invoke(parent, host.Request{Body: []byte("false")})
	if at, _ := kept.Deadline(); !errors.Is(kept.Err(), context.Canceled) || kept.Value(key{}) != "value" || time.Until(at) < time.Minute {
		t.Errorf("after the call: %v, %v, %v", kept.Err(), kept.Value(key{}), at)
	}
	cancel(errors.New("hung up"))
	if resp := instance.Invoke(parent, host.Request{Body: []byte("true")}); string(resp.Body) != `{"error":"hung up"}` {
		t.Errorf("got %s", resp.Body)
	}
}

func TestANameIsADNSLabel(t *testing.T) {
	for name, good := range map[string]bool{
		"a": true, "pump-2": true, strings.Repeat("a", 63): true, strings.Repeat("a", 64): false,
		"": false, "2pump": false, "-pump": false, "pump-": false, "Pump": false, "pump_2": false, "pümp": false, "pump\n": false,
	} {
		if err := host.CheckName(name); (err == nil) != good {
			t.Errorf("%q: %v", name, err)
		}
	}
}
