package faas_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/internal/redistest"
)

// tally counts twice under the name "urn:a", unless told to go wrong.
func tally(ctx context.Context, then string) (int, error) {
	add := func(count *int) error {
		*count++
		if then == "skip" {
			return faas.ErrSkip
		}
		return nil
	}
	if _, err := faas.Update(ctx, "urn:a", add); err != nil {
		return 0, err
	}
	if then == "fail" {
		return 0, errors.New("failed")
	}
	return faas.Update(ctx, "urn:a", add)
}

func TestUpdateIsStoredAtOnce(t *testing.T) {
	redistest.Each(t, func(t *testing.T, address string) {
		env := open(t, faasenv.Config{RedisURL: "redis://" + address})
		instance := faas.JSON("counter", tally).Instance(env)
		expect(t, invoke(t, instance, `""`), 200, "2")
		expect(t, invoke(t, instance, `"fail"`), 503, "failed")
		expect(t, invoke(t, instance, `"skip"`), 204, "")
		expect(t, invoke(t, instance, `""`, host.HeaderEntity, "urn:b"), 200, "5")
		expect(t, invoke(t, instance, `""`, host.HeaderTenant, "other"), 200, "2")
		expect(t, count(t, counter.Instance(env), "k", ""), 200, "1") // the entity of that name has its own

		var callers sync.WaitGroup
		for range 4 {
			callers.Go(func() { expect(t, invoke(t, faas.JSON("counter", tally).Instance(env), `""`), 200, "") })
		}
		callers.Wait()
		expect(t, invoke(t, instance, `""`), 200, strconv.Itoa(5+4*2+2))
	})
}

func TestUpdateSaysWhatItLacks(t *testing.T) {
	expect(t, invoke(t, faas.JSON("counter", tally).Instance(open(t, faasenv.Config{})), `""`), 503, "no Redis is configured")
	if _, err := tally(t.Context(), ""); err == nil {
		t.Error("it worked outside a handler")
	}
}

func TestEitherServesBothUsesWithOneSharedState(t *testing.T) {
	env := open(t, faasenv.Config{RedisURL: "redis://" + miniredis.RunT(t).Addr()})
	first := faas.Step("first", echo)
	either := faas.Either(faas.JSON("counter", tally), faas.Step("counter", tally))
	instance := either.Instance(env)

	key := invoke(t, first.Instance(env), `""`).Body
	asStep := invoke(t, instance, "", host.HeaderStateKey, string(key))
	stored, err := env.Steps.Read(t.Context(), host.StepSource{Key: string(asStep.Body)}, []string{""})
	if err != nil || string(stored[0].Value) != "2" || asStep.ContentType == "application/json" {
		t.Fatalf("the step answered %+v, and stored %v, %v", asStep, stored, err)
	}
	expect(t, invoke(t, faas.Bundle(first, either).Instance(env), `""`), 200, "")
	alone := invoke(t, instance, `""`)
	if expect(t, alone, 200, "6"); alone.ContentType != "application/json" {
		t.Errorf("the function answered with %s", alone.ContentType)
	}
	expect(t, invoke(t, either.Instance(open(t, faasenv.Config{})), `""`), 503, "stores its output")
}
