package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/gateway/internal/shape"
	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	// maxBatch bounds the memory of the writes that one report completes.
	maxBatch = 4 << 20

	causeStop     = "the gateway was stopped"
	causeChange   = "the machine's configuration was changed"
	causeDamage   = "the gateway's spool was damaged"
	causeUnstored = "the gateway could not store some windows"
)

// feed is one entity's way from its machine into the spool.
type feed struct {
	*reader
	outlet  *outlet
	epoch   epoch
	spool   *spool.Spool
	encoder encoder
	tracer  *trace.Tracer
	// digest tells whether a checkpoint is of the same sensors and shape.
	digest     [8]byte
	batchLimit int

	// stopping ends the wait for room in the spool, and err is then why.
	stopping context.Context
	err      error

	stored uint64 // the seq of the last write in the spool
	// batch is the writes since then, back to back in buffer.
	batch  [][]byte
	buffer []byte
	state  []byte
	// unstored is set if the last writes were dropped, which the next must say.
	unstored bool
	gaps     []Gap

	mu     sync.Mutex
	status MachineStatus
	// qualities are those of each sensor at the end of the last write.
	qualities []ngsild.Quality
}

func newFeed(m Machine, c Config, s *spool.Spool, o *outlet, e epoch, logger *slog.Logger) *feed {
	f := &feed{
		outlet: o, epoch: e, spool: s, tracer: c.Tracer, encoder: newEncoder(m), digest: m.digest(), stored: s.Stream(e.stream).Last,
		batchLimit: int(min(maxBatch, c.Spool.MaxAppend()/4)), qualities: make([]ngsild.Quality, len(m.Sensors)),
	}
	f.reader = newReader(m, c.Data, logger, f)
	return f
}

func (f *feed) run(ctx context.Context) error {
	f.stopping = ctx
	if err := f.reader.run(ctx); err != nil {
		return fmt.Errorf("machine %s: its last windows are not stored: %w", f.machine.Entity, err)
	}
	return nil
}

func (f *feed) add(write shape.Write) {
	if len(f.buffer) > f.batchLimit { // in the middle of a report, from where nothing can be resumed
		f.store(f.appendCheckpoint(f.state[:0], nil, nil))
	}
	if f.err != nil {
		return
	}
	if f.unstored {
		for i := range write {
			write[i].Gap = causeUnstored
		}
	}
	seq := f.stored + uint64(len(f.batch)) + 1
	b, err := f.encoder.append(f.buffer, write, ngsild.Stamp{Epoch: f.epoch.name, Seq: seq})
	if f.unstored = false; err != nil {
		f.drop(1, err)
		return
	}
	f.batch, f.buffer = append(f.batch, b[len(f.buffer):]), b
	if gap := write[0].Gap; gap != "" {
		f.gaps = append(f.gaps, Gap{Seq: seq, Before: write[0].End, Cause: gap})
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, w := range write {
		if n := len(w.Samples); n > 0 {
			f.qualities[i] = w.Samples[n-1].Quality
		} else {
			f.qualities[i] = w.Last().Quality
		}
	}
}

func (f *feed) due() bool { return len(f.batch) > 0 || f.err != nil }

func (f *feed) commit(shaper *shape.Shaper, bookmark []byte) error {
	if f.state = f.appendCheckpoint(f.state[:0], shaper, bookmark); len(f.state) > f.batchLimit {
		f.state = f.appendCheckpoint(nil, nil, nil)
	}
	f.store(f.state)
	return f.err
}

// store appends the batch. While the spool is full it waits, and the server's queue takes over.
func (f *feed) store(state []byte) {
	for failures, began := 1, time.Now(); f.err == nil; failures++ {
		err := f.spool.Append(spool.Entry{Stream: f.epoch.stream, Records: f.batch, State: state})
		if errors.Is(err, spool.ErrTooLarge) {
			f.drop(len(f.batch), err)
			break
		} else if err == nil {
			f.traceBatch(began)
			f.stored += uint64(len(f.batch))
			f.count()
			f.outlet.wake()
			break
		}
		if !backoff.Wait(f.stopping, failures) { // the spool logs the cause
			f.err = err
		}
	}
	if clear(f.batch); cap(f.buffer) > 2*len(f.buffer)+64<<10 && len(f.batch) > 0 {
		f.buffer = nil // a backlog has made it large
	}
	f.batch, f.buffer, f.gaps = f.batch[:0], f.buffer[:0], nil
}

func (f *feed) count() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.status.Windows += int64(len(f.batch))
	for _, gap := range f.gaps {
		// Each write says so itself, so a run of them needs one line.
		if last := f.status.LastGap; last == nil || last.Seq+1 != gap.Seq || last.Cause != gap.Cause {
			f.logger.Warn("samples may be missing", "seq", gap.Seq, "before", gap.Before.Format(time.RFC3339Nano), "cause", gap.Cause)
			f.status.Gaps++
		}
		f.status.LastGap = &gap
	}
}

func (f *feed) drop(writes int, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unstored = true
	if f.status.Unstored += int64(writes); backoff.Notable(int(f.status.Unstored)) || writes > 1 {
		f.logger.Error("windows cannot be stored, and are lost", "unstored", f.status.Unstored, "error", err)
	}
}
