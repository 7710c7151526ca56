package testbed

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"runtime/metrics"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
)

// usage is that of all the nodes together, the emulation of their links included.
type usage struct {
	took, cpu time.Duration
	// peak is the most bytes that this process's heap and the Redis servers held at once.
	peak float64
}

// meter does some work, starting at a moment of the orbit, and measures it. Then it waits for the clean-up.
func (t *Testbed) meter(ctx context.Context, moment int, work func() error) (u usage, _ error) {
	runtime.GC()
	runtime.GC() // the first leaves what pools hold
	stopSampling := t.repeat(20*time.Millisecond, func() { u.peak = max(u.peak, t.memory(ctx)) })
	stopOrbit := t.orbit(moment)
	cpu, began := t.cpu(ctx), time.Now()
	err := work()
	took := time.Since(began)
	stopOrbit()
	stopSampling()
	u.took, u.cpu, u.peak = took, t.cpu(ctx)-cpu, max(u.peak, t.memory(ctx))
	if err != nil {
		return u, err
	}
	return u, t.settle(ctx)
}

func (t *Testbed) cpu(ctx context.Context) time.Duration {
	return processCPU() + time.Duration(t.total(ctx, "cpu", "used_cpu_sys", "used_cpu_user")*float64(time.Second))
}

func (t *Testbed) memory(ctx context.Context) float64 {
	heap := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(heap)
	return float64(heap[0].Value.Uint64()) + t.total(ctx, "memory", "used_memory")
}

func (t *Testbed) total(ctx context.Context, section string, names ...string) (sum float64) {
	for _, n := range t.nodes {
		sum += n.store.total(ctx, section, names...)
	}
	return sum
}

// settle waits until the runs' state is gone from every node.
func (t *Testbed) settle(ctx context.Context) error {
	waiting, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	for i, n := range t.nodes {
		left, err := n.store.client.DBSize(ctx).Result()
		for left > 0 && backoff.Sleep(waiting, time.Millisecond) {
			left, err = n.store.client.DBSize(ctx).Result()
		}
		if err != nil || left > 0 {
			return fmt.Errorf("%d keys are left on %s: %w", left, names[i], cmp.Or(err, waiting.Err()))
		}
	}
	return nil
}
