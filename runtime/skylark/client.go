// Package skylark keeps the state that passes between the steps of a workflow in
// Redis, in the model and key layout of Leonard Guelmino's Skylark (TU Wien, 2025).
//
// Atomic state is one function's value under one key. Bundled state is a hash of
// the values of functions that share a sandbox, so that any number of them costs
// one read and one write. Handlers made by faas.Step use it without importing it.
package skylark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

var (
	// ErrNotFound means that the state was never written, was deleted or has expired.
	ErrNotFound = errors.New("no such state")
	// ErrWrongKind means that a bundle was fetched as atomic state, or the reverse.
	ErrWrongKind = errors.New("the state is of the other kind")
)

// Bundle holds values by function id.
type Bundle map[string][]byte

// Options adjust a [Client].
type Options struct {
	// Node is the storage node's name in keys. The default is the address that is
	// dialled; set it when functions reach one Redis under different addresses.
	Node string
	// TTL is how long state is kept. The default is a day.
	TTL time.Duration
}

// Client reads and writes state on one storage node. It never dials an address
// taken from a key. It is safe for concurrent use.
type Client struct {
	redis *redis.Client
	node  string
	ttl   time.Duration
}

// New returns a client that stores on the given Redis, which the caller closes.
func New(rdb *redis.Client, options Options) *Client {
	return &Client{
		redis: rdb,
		node:  nodeName(cmp.Or(options.Node, rdb.Options().Addr)),
		ttl:   cmp.Or(options.TTL, 24*time.Hour),
	}
}

// nodeName leaves out the default port, as the Skylark prototype's keys do.
func nodeName(address string) string { return strings.TrimSuffix(address, ":6379") }

func (c *Client) check(key Key) error {
	if nodeName(key.Storage) != c.node {
		return fmt.Errorf("%w: it names the node %q, and only %q is configured", ErrBadKey, key.Storage, c.node)
	}
	return key.checkIDs()
}

// Propagate stores a function's value in a run, and returns its key.
func (c *Client) Propagate(ctx context.Context, chain, function string, value []byte) (Key, error) {
	return c.write(chain, function, func(name string) error {
		return c.redis.Set(ctx, name, value, c.ttl).Err()
	})
}

// PropagateBundle stores a bundle under its parent's id, in place of any earlier one.
func (c *Client) PropagateBundle(ctx context.Context, chain, parent string, bundle Bundle) (Key, error) {
	if len(bundle) == 0 {
		return Key{}, errors.New("a bundle needs at least one member")
	}
	fields := make([]any, 0, 2*len(bundle))
	for function, value := range bundle {
		fields = append(fields, function, value)
	}
	return c.write(chain, parent, func(name string) error {
		_, err := c.redis.TxPipelined(ctx, func(tx redis.Pipeliner) error {
			tx.Del(ctx, name)
			tx.HSet(ctx, name, fields...)
			tx.PExpire(ctx, name, c.ttl)
			return nil
		})
		return err
	})
}

func (c *Client) write(chain, function string, store func(name string) error) (Key, error) {
	key := Key{Chain: chain, Storage: c.node, Function: function}
	if err := key.checkIDs(); err != nil {
		return Key{}, err
	}
	if err := store(key.String()); err != nil {
		return Key{}, describe(key, err)
	}
	return key, nil
}

// Fetch reads atomic state.
func (c *Client) Fetch(ctx context.Context, key Key) ([]byte, error) {
	if err := c.check(key); err != nil {
		return nil, err
	}
	value, err := c.redis.Get(ctx, key.String()).Bytes()
	return value, describe(key, err)
}

// FetchBundle reads bundled state. It also finds a bundle that the Skylark
// prototype wrote, under the chain id alone.
func (c *Client) FetchBundle(ctx context.Context, key Key) (Bundle, error) {
	if err := c.check(key); err != nil {
		return nil, err
	}
	for _, name := range []string{key.String(), key.Chain} {
		fields, err := c.redis.HGetAll(ctx, name).Result()
		if err != nil {
			return nil, describe(key, err)
		}
		if len(fields) == 0 {
			continue
		}
		bundle := make(Bundle, len(fields))
		for function, value := range fields {
			bundle[function] = []byte(value)
		}
		return bundle, nil
	}
	return nil, describe(key, redis.Nil)
}

// Move makes state of either kind another function's, in the same run and in
// place of any that it had. It copies nothing, and the state expires as before.
func (c *Client) Move(ctx context.Context, key Key, function string) error {
	to := Key{Chain: key.Chain, Storage: key.Storage, Function: function}
	if err := cmp.Or(c.check(key), to.checkIDs()); err != nil {
		return err
	}
	return describe(key, c.redis.Rename(ctx, key.String(), to.String()).Err())
}

// Delete removes state of either kind. Deleting what is not there is no error.
func (c *Client) Delete(ctx context.Context, key Key) error {
	if err := c.check(key); err != nil {
		return err
	}
	return describe(key, c.redis.Del(ctx, key.String()).Err())
}

func describe(key Key, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, redis.Nil), redis.HasErrorPrefix(err, "no such key"):
		err = ErrNotFound
	case redis.HasErrorPrefix(err, "WRONGTYPE"):
		err = ErrWrongKind
	}
	return fmt.Errorf("state %s: %w", key, err)
}
