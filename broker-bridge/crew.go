package bridge

import (
	"context"
	"sync"
)

// crew runs goroutines between its begin and its end, and at no other time.
type crew struct {
	mu      sync.RWMutex
	ctx     context.Context
	running sync.WaitGroup
}

func (c *crew) begin(ctx context.Context) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ctx = ctx
}

// run reports whether it has started the work.
func (c *crew) run(work func(context.Context)) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	ctx := c.ctx
	if ctx != nil {
		c.running.Go(func() { work(ctx) })
	}
	return ctx != nil
}

func (c *crew) end() {
	c.mu.Lock()
	c.ctx = nil
	c.mu.Unlock()
	c.running.Wait()
}
