package dev

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/builder"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/workload"
)

// pollEvery is how often the function's files are looked at.
const pollEvery = 150 * time.Millisecond

// workbench runs the user's function, and builds it again when a file is saved. A
// build takes the place of the one before only once it is ready.
type workbench struct {
	function *builder.Function
	env      []string
	log      io.Writer
	scratch  string

	// names are those that it is deployed and known under, and kind its kind, at the first build.
	names []string
	kind  host.Kind

	inputs   builder.Inputs
	stamps   builder.Stamps
	made     atomic.Int64 // numbers the binaries and the sockets
	retiring sync.WaitGroup

	mu      sync.Mutex
	current *child
}

// startWorkbench returns once there is a good build. Unless the run is to end by
// itself, a first build that fails is waited out, as a later one is.
func (s *stack) startWorkbench(ctx context.Context) (err error) {
	w := &workbench{function: s.Function, log: s.Log, env: s.functionEnv()}
	if w.scratch, err = scratchDir(); err != nil {
		return err
	}
	s.parts.finally(w.close)
	fmt.Fprintf(w.log, "building %s; the first time can take a minute\n", s.Function.Name())
	for err = w.build(ctx); err != nil; err = w.build(ctx) {
		if errors.Is(err, errSaved) {
			continue
		}
		if s.For > 0 || s.Replay.Path != "" || ctx.Err() != nil || errors.Is(err, builder.ErrNoFunction) || errors.Is(err, builder.ErrNoGo) {
			return err
		}
		fmt.Fprintf(w.log, "%v\nthe build failed; waiting for a save\n", err)
		for w.saved(ctx) == "" {
			if ctx.Err() != nil {
				return ctx.Err()
			}
		}
	}
	w.names, w.kind = slices.Compact([]string{s.Function.Name(), w.current.name}), w.current.kind
	s.workbench = w
	s.parts.run(w.watch)
	s.parts.run(w.revive)
	return nil
}

// scratchDir is short enough for the path of a Unix socket, which macOS limits to 104 bytes.
func scratchDir() (string, error) {
	if len(os.TempDir()) > 64 {
		if dir, err := os.MkdirTemp("/tmp", "pipit-"); err == nil {
			return dir, nil
		}
	}
	return os.MkdirTemp("", "pipit-")
}

// saved waits a moment, and returns a file that has changed, once all have come to rest.
func (w *workbench) saved(ctx context.Context) string {
	for last := w.stamps; backoff.Sleep(ctx, pollEvery); {
		now := w.inputs.Stamps()
		if now.Changed(last) == "" {
			return now.Changed(w.stamps)
		}
		last = now
	}
	return ""
}

func (w *workbench) watch(ctx context.Context) error {
	for ctx.Err() == nil {
		if file := w.saved(ctx); file != "" {
			w.rebuild(ctx, filepath.Base(file))
		}
	}
	return nil
}

// revive starts the serving build again when it has crashed.
func (w *workbench) revive(ctx context.Context) error {
	for failures := 0; backoff.Sleep(ctx, min(pollEvery+time.Duration(failures)*time.Second, patience)); {
		c := w.serving()
		select {
		case <-c.ended:
			if c != w.serving() { // it was retired
				continue
			}
			fmt.Fprintf(w.log, "%s has stopped, with %s; starting it again\n", w.names[0], c.cmd.ProcessState)
			next, err := w.start(ctx, c.binary)
			if failures++; err == nil {
				w.replace(c, next)
			}
		default:
			failures = 0
		}
	}
	return nil
}

func (w *workbench) rebuild(ctx context.Context, changed string) {
	began := time.Now()
	switch err := w.build(ctx); {
	case ctx.Err() != nil, errors.Is(err, errSaved):
	case err != nil:
		fmt.Fprintf(w.log, "%v\nthe build failed; the last good one keeps serving\n", err)
	case w.serving().kind != w.kind:
		fmt.Fprintf(w.log, "rebuilt %s; its kind is now %s, so start pipit dev again to change its triggers\n", w.names[0], w.serving().kind)
	default:
		fmt.Fprintf(w.log, "rebuilt %s in %.1f s, as %s changed\n", w.names[0], time.Since(began).Seconds(), changed)
	}
}

// errSaved ends a start that a later save has overtaken.
var errSaved = errors.New("a file was saved again")

func (w *workbench) build(ctx context.Context) error {
	w.inputs = w.function.Inputs(ctx)
	w.stamps = w.inputs.Stamps() // before the compiler reads them, so that a save meanwhile is not missed
	binary := filepath.Join(w.scratch, fmt.Sprintf("function-%d.exe", w.made.Add(1)))
	notes, err := w.function.Compile(ctx, builder.Target{}, binary)
	var next *child
	if err == nil {
		next, err = w.startUnlessSaved(ctx, binary)
	}
	if err != nil {
		_ = os.Remove(binary)
		return err
	}
	w.replace(nil, next)
	for _, note := range notes {
		fmt.Fprintln(w.log, "note:", note)
	}
	return nil
}

// startUnlessSaved does not let a start hook that hangs hold up its own fix.
func (w *workbench) startUnlessSaved(ctx context.Context, binary string) (*child, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	watching.Go(func() {
		for backoff.Sleep(ctx, time.Second) {
			if kind := filepath.Ext(w.saved(ctx)); kind == ".go" || kind == ".mod" { // the hook itself may write other files
				cancel(errSaved)
			}
		}
	})
	return w.start(ctx, binary)
}

func (w *workbench) start(ctx context.Context, binary string) (*child, error) {
	c, err := startChild(ctx, binary, filepath.Join(w.scratch, fmt.Sprint(w.made.Add(1))), w.function.Dir, w.env, w.log)
	if err != nil {
		return nil, fmt.Errorf("the function does not start: %w", err)
	}
	return c, nil
}

func (w *workbench) serving() *child {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.current
}

// replace has next serve, and lets the one before finish its calls. If crashed is
// set and a newer build has taken its place meanwhile, that one stays.
func (w *workbench) replace(crashed, next *child) {
	w.mu.Lock()
	defer w.mu.Unlock()
	old := next
	if crashed == nil || crashed == w.current {
		old, w.current = w.current, next
	}
	if old == nil {
		return
	}
	inUse := old.binary == w.current.binary
	w.retiring.Go(func() {
		old.calls.Wait()
		if old.stop(); !inUse {
			_ = os.Remove(old.binary)
		}
	})
}

func (w *workbench) close() {
	if w.current != nil {
		w.current.stop()
	}
	w.retiring.Wait()
	_ = os.RemoveAll(w.scratch)
}

// serves reports whether the function answers to a name. A nil workbench serves none.
func (w *workbench) serves(name string) bool {
	if w == nil {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.Contains(w.names, name) || name == w.current.name
}

func (w *workbench) handle(rc *fasthttp.RequestCtx, path string) {
	w.mu.Lock()
	c := w.current
	c.calls.Add(1)
	w.mu.Unlock()
	defer c.calls.Done()
	select {
	case <-c.ended:
		rc.Response.Header.Set(host.HeaderNotRun, "true")
		workload.Fail(rc, fasthttp.StatusServiceUnavailable, "the function has stopped; pipit dev has printed why")
	default:
		c.relay(rc, path)
	}
}
