package proxy

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	redisserver "github.com/alicebob/miniredis/v2/server"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/skylark"
)

// alone returns a proxy that takes up no runs, and a function that waits for its clean-up.
func (c *continuum) alone() (_ *Proxy, stop func()) {
	p := open(c.t, c.config)
	stop = sync.OnceFunc(func() {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		p.Run(ended)
	})
	c.t.Cleanup(stop)
	return p, stop
}

// store puts a caller's input on the node a.
func (c *continuum) store(name, value string) string {
	key := skylark.Key{Chain: skylark.ChainID(name), Storage: c.stores["a"].Addr(), Function: skylark.FunctionID(name)}.String()
	_ = c.stores["a"].Set(key, value)
	return key
}

func (c *continuum) states() (keys []string) {
	for _, store := range c.stores {
		keys = append(keys, store.Keys()...)
	}
	return keys
}

func (c *continuum) wantFailure(ctx context.Context, p *Proxy, request RunRequest, status int) (_ Run, notRun bool) {
	c.t.Helper()
	request.Workflow = "w"
	run, err := p.Execute(ctx, request)
	failure, failed := errors.AsType[*Error](err)
	if !failed || failure.Status != status {
		c.t.Fatalf("the run is %s, with %#v: %[2]v; want a %d", run.Status, err, status)
	}
	return run, failure.NotRun
}

func TestARunThatStartsOverReadsTheRepeatedRequestsInput(t *testing.T) {
	c := newContinuum(t)
	p, lost := c.proxy(), c.store("lost", "")
	c.stores["a"].Del(lost)
	for name, inputs := range map[string][2]RunRequest{
		"a body, then a key": {{Body: []byte("in")}, {InputKey: c.store("input", "in")}},
		"a key, then a body": {{InputKey: lost}, {Body: []byte("in")}},
	} {
		inputs[0].IdempotencyKey, inputs[1].IdempotencyKey = name, name
		c.in("two", func(context.Context) error { return faas.Permanent(errors.New("not yet")) })
		c.wantFailure(t.Context(), p, inputs[0], 422)
		c.in("", nil)
		if run := c.execute(p, inputs[1]); string(run.Output) != "in one two three" {
			t.Errorf("%s gives %q", name, run.Output)
		}
	}
}

func TestStateThatKeepsBeingLostIsNotTheCallersFault(t *testing.T) {
	c := newContinuum(t)
	c.in("two", func(context.Context) error {
		for _, store := range c.stores {
			store.FlushAll()
		}
		return errors.New("restarting")
	})
	c.wantFailure(t.Context(), c.proxy(), RunRequest{}, 503)
}

func TestALateDeletionSparesTheStateOfARunThatStartsOver(t *testing.T) {
	c := newContinuum(t)
	c.config.Workflows[0].Pin = map[string]string{"one": "a", "two": "a"}
	var delayed, lost, deleted atomic.Bool
	c.stores["a"].Server().SetPreHook(func(_ *redisserver.Peer, command string, _ ...string) bool {
		if command == "UNLINK" && !delayed.Swap(true) {
			time.Sleep(200 * time.Millisecond)
			deleted.Store(true)
		}
		return false
	})
	c.hook = func(_ context.Context, step string) error {
		switch {
		case step == "three" && !lost.Swap(true):
			for _, store := range c.stores {
				store.FlushAll()
			}
			return errors.New("restarting")
		case step == "one" && lost.Load() && !deleted.Load():
			t.Error("the first step runs again while the deletion of its key is on its way")
		}
		return nil
	}
	c.execute(c.proxy(), RunRequest{})
}

func TestARunThatCannotBeRecordedKeepsItsState(t *testing.T) {
	for status, input := range map[int][]byte{200: nil, 503: bytes.Repeat([]byte("x"), host.MaxInline)} {
		c := newContinuum(t)
		p, stop := c.alone()
		c.in("three", func(context.Context) error { c.home.SetError("ERR down"); return nil })
		if status == 200 {
			c.execute(p, RunRequest{})
		} else { // whoever takes the run up would not know that the caller has the output's key
			c.wantFailure(t.Context(), p, RunRequest{Body: input}, status)
		}
		stop()
		if !slices.ContainsFunc(c.states(), func(key string) bool { return strings.HasSuffix(key, skylark.FunctionID("two")) }) {
			t.Errorf("after a %d, the state that the record names is gone", status)
		}
	}
}

func TestAStoppedRunOutlivesAChangeOfItsSteps(t *testing.T) {
	c := newContinuum(t)
	p, stop := c.alone()
	ctx, giveUp := context.WithCancel(t.Context())
	c.in("two", func(context.Context) error { giveUp(); return errors.New("busy") })
	run, _ := p.Execute(ctx, RunRequest{Workflow: "w", Body: []byte("in")})
	stop()
	c.in("", nil)
	c.config.Workflows[0].Steps = []string{"x-y", "three"}
	_, _ = c.home.ZAdd("pipit:v1:runs:due", 0, run.ID) // so as not to wait for its turn
	p = c.proxy()
	testkit.Await(t, "the run's end", func() bool { run, _ = p.FindRun(t.Context(), run.ID); return !run.Ended.IsZero() })
	if string(run.Output) != "in one two three" {
		t.Errorf("got %+v", run)
	}
}

func TestARunThatIsSafeToRepeatIsNotAlsoTakenUp(t *testing.T) {
	c := newContinuum(t)
	c.config.Workflows[0].Tail = "moon"
	p := c.proxy()
	if run, notRun := c.wantFailure(t.Context(), p, RunRequest{InputKey: c.store("input", "in")}, 503); !notRun || run.Status != Failed {
		t.Errorf("without a key, a run that has not begun is %s, and NotRun is %t", run.Status, notRun)
	}
	c.wantFailure(t.Context(), p, RunRequest{Trigger: "{\n}"}, 400)
}

func TestOnlyAWriteThatMayHaveStrayedCostsASearch(t *testing.T) {
	c := newContinuum(t)
	c.config.Workflows[0] = Workflow{Name: "w", Steps: []string{"one", "two"}, Pin: map[string]string{"one": "a", "two": "a"}}
	c.config.State.Nodes = []string{"redis://" + c.stores["a"].Addr()}
	c.elect.Close()
	c.home.Server().SetPreHook(func(_ *redisserver.Peer, command string, _ ...string) bool {
		if command == "SCAN" {
			t.Error("the runs' Redis is searched because Elect is down")
		}
		return false
	})
	p, stop := c.alone()
	c.execute(p, RunRequest{})
	stop()
	c.wantRan("one two")
}

func TestARunThatIsRepeatedAfterItsRecordExpiredIsListedOnce(t *testing.T) {
	c := newContinuum(t)
	for range 2 {
		c.home.FastForward(2 * time.Hour)
		p, stop := c.alone()
		c.execute(p, RunRequest{IdempotencyKey: "k"})
		if runs, err := p.Runs(t.Context(), "w"); len(runs) != 1 {
			t.Errorf("listed %d runs, %v", len(runs), err)
		}
		stop()
	}
}

func TestAProxyThatHasLostARunAnswersOnlyWhatIsRecorded(t *testing.T) {
	c := newContinuum(t)
	var taken atomic.Bool
	c.in("three", func(ctx context.Context) error {
		if !taken.Swap(true) { // by a replica that then dies
			c.home.HSet("pipit:v1:run:"+faas.Info(ctx).Run, "holder", "other", "until", "0")
		}
		return nil
	})
	p, _ := c.alone()
	run := c.execute(p, RunRequest{})
	if stored, err := p.FindRun(t.Context(), run.ID); stored.Status != Done || string(run.Output) != " one two three" {
		t.Errorf("the caller got %q, and the record is %+v, %v", run.Output, stored, err)
	}
	c.wantRan("one two three three")
}
