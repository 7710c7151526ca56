package faas

import (
	"context"
	"time"

	"github.com/pipit-fn/pipit/runtime/internal/batch"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// newResultWriter has calls that end together share an upsert, and so a notification.
func newResultWriter() *batch.Sender[ngsild.Entity] {
	return &batch.Sender[ngsild.Entity]{
		Patience: 20 * time.Millisecond,
		Send:     func(ctx context.Context, results []ngsild.Entity) error { return Broker(ctx).Replace(ctx, results...) },
	}
}

func (c *call) writeResult(ctx context.Context, result ngsild.Entity, size int) error {
	return c.instance.results.Do(ctx, batch.Item[ngsild.Entity]{Value: result, Lane: c.scope.Tenant, Subject: result.ID, Bytes: size})
}
