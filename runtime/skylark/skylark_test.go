package skylark_test

import (
	"bytes"
	"errors"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/redis/go-redis/v9"

	"github.com/pipit-fn/pipit/runtime/internal/redistest"
	"github.com/pipit-fn/pipit/runtime/skylark"
)

const (
	chain    = "9eed920b-1680-461e-ae21-adf74cf81cd4"
	function = "d4aa0228-ff89-43ad-8934-ef732eac5707"
)

func open(t *testing.T, address string) (*skylark.Client, *redis.Client) {
	rdb := redis.NewClient(&redis.Options{Addr: address, MaxRetries: -1})
	t.Cleanup(func() { _ = rdb.Close() })
	return skylark.New(rdb, skylark.Options{Node: "127.0.0.34:6379", TTL: time.Hour}), rdb
}

func TestParseKey(t *testing.T) {
	for _, storage := range []string{"127.0.0.34", "redis.edge:6380", "::1", "[::1]:6380"} {
		text := chain + ":" + storage + ":" + function
		key, err := skylark.ParseKey(text)
		if want := (skylark.Key{Chain: chain, Storage: storage, Function: function}); err != nil || key != want || key.String() != text {
			t.Errorf("ParseKey(%q) = %v, %v", text, key, err)
		}
	}
	for _, text := range []string{"", chain, chain + ":" + function, chain + "::" + function, "pipit:v1:state", chain + ":host:x"} {
		if _, err := skylark.ParseKey(text); !errors.Is(err, skylark.ErrBadKey) {
			t.Errorf("ParseKey(%q) = %v, want ErrBadKey", text, err)
		}
	}
}

func TestIDs(t *testing.T) {
	// Stored bundles are keyed by this id, so it may never change.
	if got := skylark.FunctionID("filter"); got != "2aed97c3-c292-5820-9fa7-71721918bcc0" {
		t.Errorf("FunctionID(filter) = %s", got)
	}
	random, derived := skylark.ChainID(""), skylark.ChainID("a")
	if random == skylark.ChainID("") || derived != skylark.ChainID("a") || derived == skylark.ChainID("b") {
		t.Error("a chain id must be random without an origin, and follow from one")
	}
}

func TestAtomic(t *testing.T) {
	redistest.Each(t, func(t *testing.T, address string) {
		state, rdb := open(t, address)
		ctx := t.Context()
		for _, value := range [][]byte{{}, bytes.Repeat([]byte{0, 0xff, '\r', '\n'}, 1<<18)} {
			key, err := state.Propagate(ctx, chain, function, value)
			if err != nil || key.String() != chain+":127.0.0.34:"+function {
				t.Fatalf("Propagate = %v, %v", key, err)
			}
			if got, err := state.Fetch(ctx, key); err != nil || !bytes.Equal(got, value) {
				t.Errorf("Fetch = %d bytes, %v; want %d", len(got), err, len(value))
			}
			if raw := rdb.Get(ctx, key.String()).Val(); raw != string(value) {
				t.Error("Redis does not hold the raw value under the whole key")
			}
			if ttl := rdb.TTL(ctx, key.String()).Val(); ttl <= 0 || ttl > time.Hour {
				t.Errorf("expires in %s, want within an hour", ttl)
			}
			if _, err := state.FetchBundle(ctx, key); !errors.Is(err, skylark.ErrWrongKind) {
				t.Errorf("FetchBundle of atomic state = %v", err)
			}
			if err := state.Delete(ctx, key); err != nil {
				t.Fatal(err)
			}
			if _, err := state.Fetch(ctx, key); !errors.Is(err, skylark.ErrNotFound) {
				t.Errorf("Fetch after Delete = %v", err)
			}
		}
	})
}

func TestBundled(t *testing.T) {
	redistest.Each(t, func(t *testing.T, address string) {
		state, rdb := open(t, address)
		ctx := t.Context()
		key := skylark.Key{Chain: chain, Storage: "127.0.0.34", Function: function}
		expect := func(when string, want skylark.Bundle) {
			t.Helper()
			if got, err := state.FetchBundle(ctx, key); err != nil || !cmp.Equal(got, want) {
				t.Errorf("%s: FetchBundle = %q, %v; want %q", when, got, err, want)
			}
		}
		if _, err := state.FetchBundle(ctx, key); !errors.Is(err, skylark.ErrNotFound) {
			t.Errorf("a missing bundle gives %v, want ErrNotFound", err)
		}
		rdb.HSet(ctx, chain, "old", "prototype")
		expect("in the prototype's layout", skylark.Bundle{"old": []byte("prototype")})

		for _, bundle := range []skylark.Bundle{{"a": {1}, "b": {}}, {"c": {3}}} {
			if got, err := state.PropagateBundle(ctx, chain, function, bundle); err != nil || got != key {
				t.Fatalf("PropagateBundle = %v, %v", got, err)
			}
			expect("after a write", bundle)
		}
		if _, err := state.PropagateBundle(ctx, chain, skylark.FunctionID("other"), skylark.Bundle{"c": {4}}); err != nil {
			t.Fatal(err)
		}
		expect("after another parent's write in the run", skylark.Bundle{"c": {3}})
		if rdb.TTL(ctx, key.String()).Val() <= 0 {
			t.Error("the bundle never expires")
		}
	})
}

func TestFailures(t *testing.T) {
	server := miniredis.RunT(t)
	state, _ := open(t, server.Addr())
	foreign := skylark.Key{Chain: chain, Storage: "elsewhere.test", Function: function}
	if _, err := state.Fetch(t.Context(), foreign); !errors.Is(err, skylark.ErrBadKey) {
		t.Errorf("a key of an unknown node gives %v, want ErrBadKey", err)
	}
	server.SetError("OOM command not allowed")
	if key, err := state.Propagate(t.Context(), chain, function, nil); err == nil || key != (skylark.Key{}) {
		t.Errorf("a failed write gives %v, %v; want an error and no key", key, err)
	}
}
