package gateway

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"

	"github.com/pipit-fn/pipit/gateway/internal/shape"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Watch reads a machine without a broker or a spool, until ctx ends or take fails. It gives take a
// window of ten for each sensor at a time, valid during the call, whatever the machine's own shape.
// data is as in [Config], for the client's certificate. The error also says if the machine never answered.
func Watch(ctx context.Context, m Machine, data string, logger *slog.Logger, take func([]ngsild.Window) error) error {
	if err := m.Validate(); err != nil {
		return err
	}
	m.Window, m.Span, m.Single = 0, 0, false
	r := newReader(m, Folder(data), cmp.Or(logger, slog.Default()), &watcher{take: take})
	r.final.Store(true)
	if err := r.run(ctx); err != nil || r.samples.Load() > 0 {
		return err
	}
	return fmt.Errorf("the machine %s gave no sample: %s", m.Entity, *cmp.Or(r.failure.Load(), new("it has not answered")))
}

type watcher struct {
	take func([]ngsild.Window) error
	err  error
}

func (w *watcher) add(write shape.Write) {
	if w.err == nil {
		w.err = w.take(write)
	}
}

func (w *watcher) due() bool                          { return w.err != nil }
func (w *watcher) commit(*shape.Shaper, []byte) error { return w.err }
