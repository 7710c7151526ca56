package faas_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/internal/redistest"
)

var counter = faas.JSON("counter", func(ctx context.Context, then string) (int, error) {
	count, err := faas.State[int](ctx)
	if err != nil {
		return 0, err
	}
	*count++
	switch then {
	case "fail":
		return 0, errors.New("failed")
	case "skip":
		return 0, faas.ErrSkip
	}
	return *count, nil
})

func count(t *testing.T, instance host.Instance, key, then string, headers ...string) host.Response {
	return invoke(t, instance, strconv.Quote(then), append([]string{host.HeaderEntity, "urn:a", host.HeaderIdempotencyKey, key}, headers...)...)
}

func TestStateCommitsWithTheOutput(t *testing.T) {
	redistest.Each(t, func(t *testing.T, address string) {
		env := open(t, faasenv.Config{RedisURL: "redis://" + address})
		edge, cloud := counter.Instance(env), counter.Instance(env)

		expect(t, count(t, edge, "k1", ""), 200, "1")
		expect(t, count(t, cloud, "k2", "fail"), 503, "failed")
		expect(t, count(t, cloud, "k2", ""), 200, "2")
		expect(t, count(t, edge, "k3", "skip"), 204, "")
		expect(t, count(t, cloud, "k3", "skip"), 204, "")
		duplicate := count(t, cloud, "k1", "")
		if expect(t, duplicate, 200, "1"); !duplicate.Replayed {
			t.Error("the duplicate is not marked")
		}
		expect(t, count(t, edge, "", ""), 200, "4")
		expect(t, count(t, edge, "", ""), 200, "5")

		expect(t, count(t, edge, "k2", "", host.HeaderTenant, "other"), 200, "1")
		expect(t, count(t, edge, "k2", "", host.HeaderEntity, "urn:b"), 200, "1")
		expect(t, invoke(t, edge, `""`), 400, host.HeaderEntity)
	})
}

func TestConcurrentCallsLoseNoUpdate(t *testing.T) {
	redistest.Each(t, func(t *testing.T, address string) {
		instance := counter.Instance(open(t, faasenv.Config{RedisURL: "redis://" + address}))
		var calls sync.WaitGroup
		for worker := range 6 {
			calls.Go(func() {
				for i := range 10 { // each event is sent by two workers, and repeated after a 503
					key := strconv.Itoa(worker/2*10 + i)
					for try := 0; try < 20 && count(t, instance, key, "").Status != 200; try++ {
						t.Log("repeating", key)
					}
				}
			})
		}
		calls.Wait()
		expect(t, count(t, instance, "last", ""), 200, "31")
	})
}

// lostAnswer reports a commit as refused after making it, as when the client
// repeats one whose answer was lost.
type lostAnswer struct{ host.EntityStore }

func (s lostAnswer) Commit(ctx context.Context, scope host.Scope, key string, next host.Snapshot) error {
	return errors.Join(s.EntityStore.Commit(ctx, scope, key, next), s.EntityStore.Commit(ctx, scope, key, next))
}

func TestRepeatedCommitHasOneEffect(t *testing.T) {
	redistest.Each(t, func(t *testing.T, address string) {
		env := open(t, faasenv.Config{RedisURL: "redis://" + address})
		env.Entities = lostAnswer{env.Entities}
		instance := counter.Instance(env)
		expect(t, count(t, instance, "", ""), 200, "1")
		expect(t, count(t, instance, "", ""), 200, "2")
	})
}

func TestStoredFormat(t *testing.T) {
	redistest.Each(t, func(t *testing.T, address string) {
		rdb := redis.NewClient(&redis.Options{Addr: address})
		defer func() { _ = rdb.Close() }()
		ctx, base := t.Context(), "pipit:v1:{counter//urn:a}"
		instance := counter.Instance(open(t, faasenv.Config{RedisURL: "redis://" + address}))

		// Format version 1, which every later release must read.
		rdb.HSet(ctx, base+":state", "version", 7, "value", `{"version":1,"states":{"counter":41}}`)
		rdb.HSet(ctx, base+":outputs", "earlier", "B41")
		expect(t, count(t, instance, "earlier", ""), 200, "41")
		expect(t, count(t, instance, "next", ""), 200, "42")

		rdb.Del(ctx, base+":outputs", base+":order")
		for i := range 140 {
			count(t, instance, strconv.Itoa(i), "")
		}
		if n := rdb.HLen(ctx, base+":outputs").Val(); n != 128 {
			t.Errorf("%d outputs are kept, want 128", n)
		}

		newer := `{"version":2,"states":{"counter":1}}`
		rdb.HSet(ctx, base+":state", "value", newer)
		expect(t, count(t, instance, "later", ""), 503, "format version 2")
		if got := rdb.HGet(ctx, base+":state", "value").Val(); got != newer {
			t.Errorf("a newer release's state became %s", got)
		}
	})
}

func TestStateThatJSONCannotSeeIsRefused(t *testing.T) {
	fn := faas.JSON("hidden", func(ctx context.Context, _ struct{}) (int, error) {
		state, err := faas.State[struct{ n int }](ctx)
		if err != nil {
			return 0, err
		}
		return state.n, nil
	})
	instance := fn.Instance(open(t, faasenv.Config{RedisURL: "redis://" + miniredis.RunT(t).Addr()}))
	expect(t, invoke(t, instance, "", host.HeaderEntity, "urn:m"), 422, "no exported field")
}
