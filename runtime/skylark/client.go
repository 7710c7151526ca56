// Package skylark keeps the state that passes between the steps of a workflow in
// Redis, in the model and key layout of Leonard Guelmino's Skylark (TU Wien, 2025).
//
// Atomic state is one function's value under one key. Bundled state is a hash of
// the values of functions that share a sandbox, so that any number of them costs
// one read and one write. An Elect service says on which node each is written.
// Handlers made by faas.Step use all this without importing it.
package skylark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/redis/go-redis/v9"
)

// MaxValue is the size of the largest value, atomic or in a bundle. It is Redis's own limit.
const MaxValue = 512 << 20

var (
	// ErrNotFound means that the state was never written, was deleted or has expired.
	ErrNotFound = errors.New("no such state")
	// ErrWrongKind means that a bundle was fetched as atomic state, or the reverse.
	ErrWrongKind = errors.New("the state is of the other kind")
	// ErrTooLarge means that a value is over [MaxValue].
	ErrTooLarge = fmt.Errorf("the limit is %d MiB", MaxValue>>20)
)

// Config says where the storage nodes are. Only Local must be set.
type Config struct {
	// Local is the URL of this node's Redis: redis://[[USER]:PASSWORD@]HOST[:PORT][/DB], or rediss:// for TLS.
	Local string
	// Address is Local's name in keys. The default is its host and port; set it if other nodes know it by another.
	Address string
	// Nodes are the other storage nodes, each a URL or ADDRESS=URL. A node that only
	// Elect lists is reached at its address, with Local's login and TLS.
	Nodes []string
	TLS   TLS
	// Elect is the URL of an Elect service, and Token its bearer token. Without one, state is written to Local.
	Elect, Token string
	// Head is this node's name in the topology. It is needed only if Elect runs on another node.
	Head string
	// TTL is how long state is kept unless it is deleted. The default is a day.
	TTL time.Duration
	// SplitAt is the size past which a bundle is stored in parts. The default is 64 MiB.
	SplitAt int
	// Logger is [slog.Default] if nil.
	Logger *slog.Logger
}

// Client reads and writes state. It dials only the nodes that its configuration or
// Elect lists, whatever a key says. It is safe for concurrent use.
type Client struct {
	nodes   *nodes
	elect   *electClient
	ttl     time.Duration
	splitAt int
	logger  *slog.Logger
}

// Open checks the configuration, and dials nothing.
func Open(config Config) (*Client, error) {
	switch {
	case config.TTL != 0 && config.TTL < time.Millisecond:
		return nil, fmt.Errorf("the state's TTL is %s; want a millisecond or more", config.TTL)
	case config.SplitAt < 0 || config.SplitAt > MaxValue:
		return nil, fmt.Errorf("bundles are to be split at %d bytes; want 1 to %d", config.SplitAt, MaxValue)
	}
	elect, err := newElectClient(config)
	if err != nil {
		return nil, err
	}
	nodes, err := openNodes(config)
	if err != nil {
		return nil, err
	}
	return &Client{nodes, elect, cmp.Or(config.TTL, 24*time.Hour), cmp.Or(config.SplitAt, 64<<20), cmp.Or(config.Logger, slog.Default())}, nil
}

// Close closes the connections.
func (c *Client) Close() {
	c.nodes.close()
	c.elect.Close()
}

// IsLocal reports whether the key names this node.
func (c *Client) IsLocal(key Key) bool { return Canonical(key.Storage) == c.nodes.local.address }

// Addresses returns those of the nodes that are configured.
func (c *Client) Addresses() []string { return c.nodes.addresses() }

// resolve returns the node that a key names.
func (c *Client) resolve(ctx context.Context, key Key) (*node, error) {
	if err := key.checkIDs(); err != nil {
		return nil, err
	}
	return c.node(ctx, key.Storage)
}

func (c *Client) node(ctx context.Context, address string) (*node, error) {
	if n := c.nodes.find(address); n != nil {
		return n, nil
	}
	switch listed, err := c.elect.lists(ctx, address); {
	case err != nil:
		return nil, fmt.Errorf("the node %q is not configured, and Elect cannot say whether it is known: %w", address, err)
	case !listed:
		return nil, fmt.Errorf("%w: it names the node %q, which is neither configured nor listed by Elect", ErrBadKey, address)
	}
	return c.nodes.admit(address), nil
}

// Propagate stores a function's value in a run, on the node that Elect chooses for the placement.
func (c *Client) Propagate(ctx context.Context, chain, function string, value []byte, placement Placement) (Receipt, error) {
	if len(value) > MaxValue {
		return Receipt{}, fmt.Errorf("the value has %d bytes, and %w", len(value), ErrTooLarge)
	}
	return c.place(ctx, Key{Chain: chain, Function: function}, len(value), placement, func(n *node, key Key) error {
		return n.redis.Set(ctx, key.String(), value, c.ttl).Err()
	})
}

// Fetch reads atomic state.
func (c *Client) Fetch(ctx context.Context, key Key) ([]byte, error) {
	n, err := c.resolve(ctx, key)
	if err != nil {
		return nil, err
	}
	value, err := n.redis.Get(ctx, key.String()).Bytes()
	return value, describe(key, err)
}

// Move makes state of either kind another function's, in the same run and in
// place of any that it had. It copies nothing, and the state expires as before.
func (c *Client) Move(ctx context.Context, key Key, function string) error {
	to := Key{Chain: key.Chain, Storage: key.Storage, Function: function}
	n, err := c.resolve(ctx, key)
	if err = cmp.Or(err, to.checkIDs()); err != nil {
		return err
	}
	return describe(key, n.redis.Rename(ctx, key.String(), to.String()).Err())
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
