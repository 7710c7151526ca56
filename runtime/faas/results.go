package faas

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/runtime/internal/batch"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// resultWrite is one call's part of an upsert.
type resultWrite struct {
	broker  *ngsild.Client // of the call's tenant
	result  ngsild.Entity
	refusal error
}

// newResultWriter has calls that end together share an upsert, and so a notification.
func newResultWriter() *batch.Sender[*resultWrite] {
	return &batch.Sender[*resultWrite]{Patience: 20 * time.Millisecond, Send: replaceResults}
}

func (c *call) writeResult(ctx context.Context, result ngsild.Entity, size int) error {
	w := &resultWrite{broker: Broker(ctx), result: result}
	if err := c.instance.results.Do(ctx, batch.Item[*resultWrite]{Value: w, Lane: c.scope.Tenant, Subject: result.ID, Bytes: size}); err != nil {
		return err
	}
	return w.refusal
}

// replaceResults succeeds if the broker names each result that it refuses. It has
// then written the others, and sending those again would notify their subscribers twice.
func replaceResults(ctx context.Context, writes []*resultWrite) error {
	results := make([]ngsild.Entity, len(writes))
	for i, w := range writes {
		results[i], w.refusal = w.result, nil
	}
	err := writes[0].broker.Replace(ctx, results...)
	refusals, partial := err.(interface{ Unwrap() []error })
	if !partial {
		return err
	}
	for _, refusal := range refusals.Unwrap() {
		named, ok := errors.AsType[*ngsild.Error](refusal)
		i := slices.IndexFunc(writes, func(w *resultWrite) bool { return ok && w.result.ID == named.EntityID })
		if i < 0 {
			return err
		}
		writes[i].refusal = errors.Join(writes[i].refusal, refusal)
	}
	return nil
}
