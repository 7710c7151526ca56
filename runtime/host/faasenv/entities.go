package faasenv

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/internal/batch"
)

// How long a duplicate is recognised. An entity's events are delivered in order,
// so a duplicate is of a recent one, however long an outage has delayed it.
const (
	outputsPerEntity = 128
	entityOutputTTL  = 30 * 24 * time.Hour
	plainOutputTTL   = time.Hour // for calls that name no entity
)

// entityStore keeps three keys for each scope, under pipit:v1:{FUNCTION/TENANT/ENTITY}:
//
//	:state    a hash of version and value, which expires only if there is a ttl
//	:outputs  a hash of idempotency key to output
//	:order    those keys, oldest first
type entityStore struct {
	address      string
	transactions *batch.Sender[commands]
	ttl          time.Duration
}

func keysOf(scope host.Scope, key string) (state, outputs, order string) {
	subject := url.PathEscape(scope.Entity)
	if scope.Entity == "" {
		subject = "/" + url.PathEscape(key) // each such call is a scope of its own
	}
	base := "pipit:v1:{" + scope.Function + "/" + url.PathEscape(scope.Tenant) + "/" + subject + "}"
	return base + ":state", base + ":outputs", base + ":order"
}

func (s entityStore) Load(ctx context.Context, scope host.Scope, key string) (host.Snapshot, error) {
	stateKey, outputsKey, _ := keysOf(scope, key)
	var state, output *redis.SliceCmd
	err := s.transactions.Do(ctx, batch.Item[commands]{Value: func(ctx context.Context, tx redis.Pipeliner, _ bool) {
		state, output = tx.HMGet(ctx, stateKey, "version", "value"), tx.HMGet(ctx, outputsKey, key)
	}})
	if err == nil {
		err = cmp.Or(state.Err(), output.Err())
	}
	if err != nil {
		return host.Snapshot{}, s.describe(err)
	}
	snapshot := host.Snapshot{State: bytesOf(state.Val()[1]), Output: bytesOf(output.Val()[0])}
	if version := bytesOf(state.Val()[0]); version != nil {
		snapshot.Version, err = strconv.ParseInt(string(version), 10, 64)
	}
	return snapshot, s.describe(err)
}

func bytesOf(reply any) []byte {
	if text, ok := reply.(string); ok {
		return []byte(text)
	}
	return nil
}

var commitScript = redis.NewScript(`
local state, outputs, order = KEYS[1], KEYS[2], KEYS[3]
local key, output, version, value, keep, ttl, stateTTL = unpack(ARGV)
if redis.call('HEXISTS', outputs, key) == 1 then return 0 end
if value ~= '' then
	if (redis.call('HGET', state, 'version') or '0') ~= version then return 0 end
	redis.call('HSET', state, 'value', value)
	redis.call('HINCRBY', state, 'version', 1)
end
redis.call('HSET', outputs, key, output)
if redis.call('RPUSH', order, key) > tonumber(keep) then
	redis.call('HDEL', outputs, redis.call('LPOP', order))
end
redis.call('PEXPIRE', outputs, ttl)
redis.call('PEXPIRE', order, ttl)
if stateTTL == '0' then redis.call('PERSIST', state) else redis.call('PEXPIRE', state, stateTTL) end
return 1`)

func (s entityStore) Commit(ctx context.Context, scope host.Scope, key string, next host.Snapshot) error {
	state, outputs, order := keysOf(scope, key)
	ttl := entityOutputTTL
	if scope.Entity == "" {
		ttl = plainOutputTTL
	} else if s.ttl > 0 {
		ttl = min(ttl, s.ttl)
	}
	var committed *redis.Cmd
	commit := func(ctx context.Context, tx redis.Pipeliner, inFull bool) {
		run := commitScript.EvalSha
		if inFull {
			run = commitScript.Eval
		}
		committed = run(ctx, tx, []string{state, outputs, order},
			key, next.Output, next.Version, next.State, outputsPerEntity, ttl.Milliseconds(), s.ttl.Milliseconds())
	}
	err := s.transactions.Do(ctx, batch.Item[commands]{Value: commit, Bytes: len(next.Output) + len(next.State)})
	if err == nil {
		err = committed.Err()
	}
	if err == nil && committed.Val() != int64(1) {
		return host.ErrConflict
	}
	return s.describe(err)
}

func (s entityStore) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("redis at %s: %w", s.address, err)
}
