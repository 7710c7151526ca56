package faasenv

import (
	"context"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pipit-fn/pipit/runtime/internal/batch"
)

// commands adds one call's to a transaction, and the call reads their errors. With inFull, Redis has not seen a script yet.
type commands func(ctx context.Context, tx redis.Pipeliner, inFull bool)

// newTransactions has concurrent calls share a round trip, and Redis's sync.
func newTransactions(client *redis.Client) *batch.Sender[commands] {
	return &batch.Sender[commands]{Patience: 5 * time.Millisecond, Send: func(ctx context.Context, all []commands) error {
		err := transact(ctx, client, all, false)
		// go-redis does not ask again when a transaction's answer is lost, and the sender does so
		// only for several calls. A commit that was applied would then be reported as failed.
		if len(all) == 1 && unanswered(err) && ctx.Err() == nil {
			err = transact(ctx, client, all, false)
		}
		return err
	}}
}

// transact succeeds if Redis ran the transaction, even if some commands failed: the others have had their effect.
func transact(ctx context.Context, client *redis.Client, all []commands, inFull bool) error {
	tx := client.TxPipeline()
	for _, add := range all {
		add(ctx, tx, inFull)
	}
	answers, err := tx.Exec(ctx)
	switch {
	case !fromRedis(err):
		return err
	case !inFull && slices.ContainsFunc(answers, func(c redis.Cmder) bool { return redis.HasErrorPrefix(c.Err(), "NOSCRIPT") }):
		return transact(ctx, client, all, true) // there is one script, so nothing has been written
	case slices.ContainsFunc(answers, func(c redis.Cmder) bool { return c.Err() == nil }):
		return nil
	}
	for _, answer := range answers { // EXECABORT does not say why, but the command that was refused does
		if !redis.IsExecAbortError(answer.Err()) {
			return answer.Err()
		}
	}
	return err
}

func fromRedis(err error) bool {
	_, ok := errors.AsType[redis.Error](err)
	return ok
}

// unanswered reports whether a transaction that failed may have run.
func unanswered(err error) bool {
	network, ok := errors.AsType[*net.OpError](err)
	return err != nil && !fromRedis(err) && (!ok || network.Op != "dial")
}
