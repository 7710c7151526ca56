package faasenv

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pipit-fn/pipit/runtime/internal/batch"
)

// commands adds one call's to a transaction. With inFull, Redis has not seen a script yet.
type commands func(ctx context.Context, tx redis.Pipeliner, inFull bool)

// newTransactions has concurrent calls share a round trip, and Redis's sync.
func newTransactions(client *redis.Client) *batch.Sender[commands] {
	exec := func(ctx context.Context, all []commands, inFull bool) error {
		tx := client.TxPipeline()
		for _, add := range all {
			add(ctx, tx, inFull)
		}
		_, err := tx.Exec(ctx)
		return err
	}
	return &batch.Sender[commands]{Patience: 5 * time.Millisecond, Send: func(ctx context.Context, all []commands) error {
		err := exec(ctx, all, false)
		if redis.HasErrorPrefix(err, "NOSCRIPT") {
			err = exec(ctx, all, true)
		}
		return err
	}}
}
