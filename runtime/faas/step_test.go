package faas_test

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/internal/redistest"
	"github.com/pipit-fn/pipit/runtime/skylark"
)

// appending makes a step that adds its name to its input, after spoiling the
// input in place, which no other step may notice.
func appending(name string, options ...faas.Option) *faas.Function {
	return faas.Step(name, func(_ context.Context, in []byte) ([]byte, error) {
		out := append(bytes.Clone(in), name...)
		clear(in)
		if bytes.Contains(out, []byte("skip-"+name)) {
			return nil, faas.ErrSkip
		} else if bytes.Contains(out, []byte("fail-"+name)) {
			return nil, faas.Permanent(errors.New("unreadable"))
		}
		return out, nil
	}, options...)
}

// countedSteps counts reads and writes.
type countedSteps struct {
	host.StepStore
	reads, writes int
}

func (s *countedSteps) Read(ctx context.Context, source host.StepSource, members []string) ([]host.StepInput, error) {
	s.reads++
	return s.StepStore.Read(ctx, source, members)
}

func (s *countedSteps) Write(ctx context.Context, output host.StepOutput) (host.StepReceipt, error) {
	s.writes++
	return s.StepStore.Write(ctx, output)
}

type workflow struct {
	t     *testing.T
	env   host.Env
	steps *countedSteps
	redis *redis.Client
}

func eachWorkflow(t *testing.T, test func(*testing.T, workflow)) {
	redistest.Each(t, func(t *testing.T, address string) {
		w := workflow{t: t, env: open(t, faasenv.Config{RedisURL: "redis://" + address}), redis: redis.NewClient(&redis.Options{Addr: address})}
		defer func() { _ = w.redis.Close() }()
		w.steps = &countedSteps{StepStore: w.env.Steps}
		w.env.Steps = w.steps
		test(t, w)
	})
}

func (w workflow) call(fn *faas.Function, body, key string) host.Response {
	return invoke(w.t, fn.Instance(w.env), body, host.HeaderStateKey, key)
}

// run passes the key from function to function, and returns the last.
func (w workflow) run(body string, functions ...*faas.Function) (key string) {
	w.t.Helper()
	for _, fn := range functions {
		resp := w.call(fn, body, key)
		expect(w.t, resp, 200, ":"+skylark.FunctionID(fn.Name()))
		if key != "" && key[:36] != string(resp.Body[:36]) {
			w.t.Errorf("%s left the run: %s came after %s", fn.Name(), resp.Body, key)
		}
		key = string(resp.Body)
	}
	return key
}

func (w workflow) expectBundle(key string, byName map[string]string) {
	w.t.Helper()
	want := map[string]string{}
	for name, value := range byName {
		want[skylark.FunctionID(name)] = value
	}
	if diff := cmp.Diff(want, w.redis.HGetAll(w.t.Context(), key).Val()); diff != "" {
		w.t.Error(diff)
	}
}

func TestStepsPassKeys(t *testing.T) {
	eachWorkflow(t, func(t *testing.T, w workflow) {
		key := w.run(">", appending("a"), appending("b"), faas.Bundle(appending("c"), appending("d")), appending("e"))
		if got := w.redis.Get(t.Context(), key).Val(); got != ">abcde" {
			t.Errorf("the last state is %q", got)
		}
		if again := w.run(">", appending("e")); again == key {
			t.Error("two runs share a key")
		}
		expect(t, w.call(appending("a"), "", "nonsense"), 422, "bad state key")
		expect(t, w.call(appending("a"), "", strings.Replace(key, "127.0.0.1", "elsewhere.test", 1)), 422, "elsewhere.test")
		expect(t, w.call(appending("a"), "", skylark.ChainID("")+key[36:]), 422, "no such state")
		expect(t, w.call(faas.Step("typed", echo), "", key), 400, "not JSON")
	})
}

func TestChainMakesOneReadAndOneWrite(t *testing.T) {
	eachWorkflow(t, func(t *testing.T, w workflow) {
		chain := faas.Bundle(appending("b"), faas.Bundle(appending("c"), appending("d")))
		key := w.run(">", appending("a"), chain)
		w.expectBundle(key, map[string]string{"b": ">ab", "c": ">abc", "b-c-d": ">abcd"})
		expect(t, w.call(chain, "skip-c", ""), 204, "")
		expect(t, w.call(chain, "fail-d", ""), 422, "d: unreadable")
		if w.steps.reads != 1 || w.steps.writes != 2 {
			t.Errorf("%d reads and %d writes, want 1 and 2: one write is the first step's", w.steps.reads, w.steps.writes)
		}
	})
}

func TestParentHandsEachChildItsMember(t *testing.T) {
	eachWorkflow(t, func(t *testing.T, w workflow) {
		split := faas.Parent("split", appending("x"), appending("y"))
		w.expectBundle(w.run(">", appending("a"), split, split), map[string]string{"x": ">axx", "y": ">ayy"})
		next := faas.Parent("next", appending("p", faas.Reads("y")), appending("q", faas.Reads("x")))
		w.expectBundle(w.run(">", split, next), map[string]string{"p": ">yp", "q": ">xq"})

		key := w.run("skip-x", split)
		w.expectBundle(key, map[string]string{"x skipped": "", "y": "skip-xy"})
		w.expectBundle(string(w.call(next, "", key).Body), map[string]string{"p": "skip-xyp", "q skipped": ""})
		expect(t, w.call(appending("z", faas.Reads("x")), "", key), 204, "")
		expect(t, w.call(appending("z", faas.Reads("typo")), "", key), 422, "no output of typo")
		nested := w.run("skip-a", faas.Parent("nested", faas.Bundle(appending("a"), appending("b")), appending("y")))
		expect(t, w.call(appending("z", faas.Reads("a")), "", nested), 204, "")
		expect(t, w.call(appending("z"), "", key), 422, "faas.Reads")
		expect(t, w.call(split, "skip-x skip-y", ""), 204, "")
	})
}

func TestOnlyTheDuplicateThatCommitsLeavesItsOutput(t *testing.T) {
	eachWorkflow(t, func(t *testing.T, w workflow) {
		var instance host.Instance
		deliver := func(key string) host.Response {
			return invoke(t, instance, "", host.HeaderIdempotencyKey, key, host.HeaderEntity, "urn:m")
		}
		overtaken := false
		instance = faas.Step("count", func(ctx context.Context, _ []byte) (int, error) {
			n, err := faas.State[int](ctx)
			if err != nil {
				return 0, err
			}
			if !overtaken {
				overtaken = true
				deliver("other")
				deliver("event")
			}
			*n++
			return *n, nil
		}).Instance(

			w.env)

		slow := deliver("event")
		expect(t, slow, 200, ":"+skylark.FunctionID("count"))
		key := string(slow.Body)
		if got := w.redis.Get(t.Context(), key).Val(); got != "2" || !slow.Replayed || w.redis.TTL(t.Context(), key).Val() <= 0 {
			t.Errorf("the output is %q, replayed %t; want the committed 2, with an expiry", got, slow.Replayed)
		}
		if left := w.redis.Keys(t.Context(), key[:36]+"*").Val(); len(left) != 1 {
			t.Errorf("the run has %q; want no draft beside its output", left)
		}
	})
}

func TestAFirstStepReadsATriggersEntity(t *testing.T) {
	type pump struct {
		Heat float64 `ngsi:"heat"`
	}
	pass := func(_ context.Context, p pump) (pump, error) { return p, nil }
	eachWorkflow(t, func(t *testing.T, w workflow) {
		first := faas.Step("first", pass)
		key := w.run(`{"id":"urn:p","type":"Pump","heat":{"type":"Property","value":91}}`, first, faas.Step("second", pass))
		if got := w.redis.Get(t.Context(), key).Val(); got != `{"Heat":91}` {
			t.Errorf("the last state is %s", got)
		}
		expect(t, w.call(first, `{"id":"urn:p","type":"Pump","flow":{"type":"Property","value":1}}`, ""), 400, "heat")
	})
}

func TestARunsStepAsksTheHomeRedisOnlyForState(t *testing.T) {
	eachWorkflow(t, func(t *testing.T, w workflow) {
		deliver := func(fn *faas.Function, run host.Run) host.Response {
			run.ID = skylark.ChainID("run")
			header, _ := run.Header()
			return invoke(t, fn.Instance(w.env), ">", host.HeaderRun, header, host.HeaderIdempotencyKey, "k", host.HeaderEntity, "urn:m")
		}
		if resp := deliver(appending("a"), host.Run{Last: true}); string(resp.Body) != ">a" || !resp.Step.Inline || w.redis.DBSize(t.Context()).Val() != 0 {
			t.Errorf("got %+v, and Redis holds %q", resp, w.redis.Keys(t.Context(), "*").Val())
		}
		count := faas.Step("count", func(ctx context.Context, _ []byte) (int, error) {
			n, err := faas.State[int](ctx)
			if err != nil {
				return -1, nil //nolint:nilerr // a careless handler must not replace the committed output
			}
			*n++
			return *n, nil
		})
		for i, c := range []struct {
			again bool
			want  string
		}{{false, "1"}, {false, "1"}, {true, "1"}, {true, "1"}} {
			resp := deliver(count, host.Run{Again: c.again})
			if got := w.redis.Get(t.Context(), string(resp.Body)).Val(); got != c.want || resp.Replayed != (i == 1) {
				t.Errorf("delivery %d stored %q, replayed %t; want %s", i+1, got, resp.Replayed, c.want)
			}
		}
	})
}

func TestOnlyACallersKeyIsRefusedForItsUnknownNode(t *testing.T) {
	eachWorkflow(t, func(t *testing.T, w workflow) {
		id := skylark.ChainID("run")
		header, _ := host.Run{ID: id}.Header()
		for chain, status := range map[string]int{id: 503, skylark.ChainID("caller"): 422} {
			key := skylark.Key{Chain: chain, Storage: "elsewhere.test", Function: id}
			expect(t, invoke(t, appending("a").Instance(w.env), "", host.HeaderRun, header, host.HeaderStateKey, key.String()), status, "elsewhere.test")
		}
	})
}
