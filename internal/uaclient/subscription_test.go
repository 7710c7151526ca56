package uaclient_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/internal/uaserver"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// patient keeps a busy test machine from counting as a dead server.
const patient = 30 * time.Second

// simulator is our own server, with a counter and a constant, behind a link.
type simulator struct {
	*uaserver.Server
	link   *testkit.Link
	server uaclient.Server
	count  float64
}

func serve(t *testing.T, server *uaserver.Server) (address string) {
	listener := testkit.Listen(t)
	testkit.Run(t, func(ctx context.Context) error { return server.Serve(ctx, listener) })
	return listener.Addr().String()
}

func simulate(t *testing.T) *simulator {
	s := &simulator{Server: uaserver.New([]string{"Counter", "Constant"})}
	s.link = testkit.NewLink(t, serve(t, s.Server))
	s.server = uaclient.Server{Endpoint: "opc.tcp://" + s.link.Address, Security: uaclient.Security{Timeout: patient}}
	s.scan(t, 1)
	return s
}

func (s *simulator) scan(t *testing.T, times int) {
	for range times {
		s.count++
		check(t, s.Scan(t.Context(), time.Now(), []float64{s.count, 7}))
	}
}

// watcher keeps all that a subscription reports.
type watcher struct {
	*uaclient.Subscription
	t        *testing.T
	request  uaclient.Request
	changes  map[int][]uaclient.Change
	problems map[int][]string
	lost     []string
}

func watch(t *testing.T, server uaclient.Server, nodes ...string) *watcher {
	t.Helper()
	w := &watcher{t: t, changes: map[int][]uaclient.Change{}, problems: map[int][]string{}}
	w.request = uaclient.Request{Publishing: 20 * time.Millisecond, KeepAlive: 100 * time.Millisecond}
	w.request.Problem = func(item int, what string) { w.problems[item] = append(w.problems[item], what) }
	for _, node := range nodes {
		w.request.Items = append(w.request.Items, uaclient.Item{Node: node, Sampling: 20 * time.Millisecond})
	}
	w.resume(server, nil)
	return w
}

func (s *simulator) watch(t *testing.T) *watcher {
	w := watch(t, s.server, uaserver.NodeID("Counter"), "nsu=urn:pipit:machine;s=Constant")
	w.await(0, s.count)
	return w
}

func (w *watcher) resume(server uaclient.Server, bookmark []byte) {
	w.t.Helper()
	w.request.Bookmark = bookmark
	subscription, err := uaclient.Subscribe(w.t.Context(), server, w.request)
	check(w.t, err)
	w.Subscription = subscription
	w.t.Cleanup(subscription.Delete)
}

func (w *watcher) next() (uaclient.Report, error) {
	r, err := w.Next(w.t.Context())
	for _, change := range r.Changes {
		w.changes[change.Item] = append(w.changes[change.Item], change)
	}
	if r.Lost != "" {
		w.lost = append(w.lost, r.Lost)
	}
	return r, err
}

func (w *watcher) until(what string, done func() bool) {
	w.t.Helper()
	for limit := time.Now().Add(time.Minute); !done(); {
		if _, err := w.next(); err != nil || time.Now().After(limit) {
			w.t.Fatalf("waiting for %s: %v; problems: %v", what, err, w.problems)
		}
	}
}

func (w *watcher) last(item int) (change uaclient.Change) {
	if changes := w.changes[item]; len(changes) > 0 {
		change = changes[len(changes)-1]
	}
	return change
}

func (w *watcher) await(item int, value float64) {
	w.t.Helper()
	w.until(fmt.Sprint("the value ", value), func() bool { return w.last(item).Value >= value })
}

// failure reads on until the subscription fails.
func (w *watcher) failure() (err error) {
	for err == nil {
		_, err = w.next()
	}
	return err
}

// wantCounted fails unless a counter came once and in order.
func (w *watcher) wantCounted(item int) {
	w.t.Helper()
	changes := w.changes[item]
	for i, change := range changes {
		if change.Value != changes[0].Value+float64(i) || change.Initial != (i == 0) {
			w.t.Fatalf("change %d is %+v, after %+v", i, change, changes[max(i-1, 0)])
		}
	}
	if len(w.lost) > 0 {
		w.t.Errorf("lost: %q", w.lost)
	}
}

func (s *simulator) wantHeld(t *testing.T, want int) {
	t.Helper()
	if sessions, subscriptions := s.Held(); sessions != want || subscriptions != want {
		t.Errorf("the server holds %d sessions and %d subscriptions, want %d", sessions, subscriptions, want)
	}
}

func TestResumingLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	s := simulate(t)
	w := s.watch(t)
	for range 5 {
		w.Acknowledge()
		bookmark, stored := w.Bookmark(), len(w.changes[0])
		s.scan(t, 3)
		w.await(0, s.count) // reported, but the process is killed before it is on disk
		w.changes[0] = w.changes[0][:stored]
		s.link.Cut()
		s.scan(t, 3)
		w.Close()
		if w.resume(s.server, bookmark); !w.Resumed() {
			t.Fatal("not resumed")
		}
		w.await(0, s.count)
	}
	w.wantCounted(0)
	w.wantCounted(1)
	s.wantHeld(t, 1)
	w.Delete()
	s.wantHeld(t, 0)
}

// gopcua 879: the connection is cut, and the client reports Connected for ever.
func TestACutConnectionIsAnError(t *testing.T) {
	t.Parallel()
	s := simulate(t)
	w := s.watch(t)
	s.link.Cut()
	testkit.WantError(t, w.failure(), "waiting for the server")
}

func TestABlackHoleIsNoticed(t *testing.T) {
	t.Parallel()
	s := simulate(t)
	s.server.Security.Timeout = 0
	w := s.watch(t)
	s.link.BlackHole()
	connecting := make(chan error)
	go func() {
		_, err := uaclient.Dial(t.Context(), s.server)
		connecting <- err
	}()
	s.scan(t, 5) // sent into the hole
	testkit.WantError(t, w.failure(), "silent for 4s")
	testkit.WantError(t, <-connecting, "silent for 4s")
	s.link.Restore()
	w.resume(s.server, w.Bookmark())
	w.await(0, s.count)
	w.wantCounted(0)
	s.wantHeld(t, 1)
}

// gopcua 743: the connection lives, and the subscription delivers nothing.
func TestASubscriptionThatFallsSilentIsGivenUp(t *testing.T) {
	t.Parallel()
	s := simulate(t)
	w := s.watch(t)
	w.Delete()
	s.server.Security.Timeout, w.request.KeepAlive = 0, 30*time.Second
	w.resume(s.server, nil)
	w.ExpectKeepAlives(100 * time.Millisecond)
	testkit.WantError(t, w.failure(), "has stopped publishing")
	s.server.Security.Timeout = patient
	if w.resume(s.server, w.Bookmark()); w.Resumed() {
		t.Error("the silent subscription was resumed")
	}
	s.wantHeld(t, 1)
}

func TestAMessageThatTheServerHasForgottenIsALoss(t *testing.T) {
	t.Parallel()
	s := simulate(t)
	w := s.watch(t)
	bookmark := w.Bookmark()
	s.scan(t, 1)
	w.await(0, 2)
	w.Acknowledge()
	_, err := w.next()
	check(t, err)
	w.Close()
	clear(w.changes)
	w.resume(s.server, bookmark)
	w.await(0, 2) // which never changes again, and so is read
	if len(w.lost) != 1 || !strings.Contains(w.lost[0], "no longer has") || !w.last(0).Initial || len(w.changes[1]) > 0 {
		t.Errorf("lost %q, and then %v", w.lost, w.changes)
	}
}

func TestABookmarkThatDoesNotFitStartsAnew(t *testing.T) {
	t.Parallel()
	s := simulate(t)
	w := s.watch(t)
	w.Close()
	w.request.Items = w.request.Items[:1]
	if w.resume(s.server, w.Bookmark()); w.Resumed() {
		t.Error("resumed with other items")
	}
	s.wantHeld(t, 1)

	log, good := new(testkit.Buffer), w.Bookmark()
	s.server.Logger = log.Logger()
	for _, bookmark := range [][]byte{append([]byte{9}, good[1:]...), good[:len(good)-1], good[:1]} {
		if w.resume(s.server, bookmark); w.Resumed() {
			t.Errorf("resumed from %x", bookmark)
		}
	}
	log.Await(t, "has version 9")
	log.Await(t, "is damaged")
}

func TestNextGoesOnAfterItsContextHasEnded(t *testing.T) {
	t.Parallel()
	s := simulate(t)
	w := s.watch(t)
	for range 20 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		r, _ := w.Next(ctx)
		cancel()
		w.changes[0] = append(w.changes[0], r.Changes...)
		s.scan(t, 1)
	}
	w.await(0, s.count)
	w.wantCounted(0)
}

func TestAnAbandonedSubscriptionDoesNotHoldTheMachine(t *testing.T) {
	t.Parallel()
	s := simulate(t)
	w := s.watch(t)
	w.Close()
	s.scan(t, 50_100)
	if w.resume(s.server, w.Bookmark()); w.Resumed() {
		t.Error("resumed what the server has given up")
	}
	s.wantHeld(t, 1)
}

func TestACommandIsRefusedOrMayHaveRun(t *testing.T) {
	t.Parallel()
	s, ctx := simulate(t), t.Context()
	written := make(chan float64, 10)
	s.OnWrite("Speed", func(speed float64) error {
		switch written <- speed; speed {
		case 2:
			return errors.New("too fast")
		case 3:
			return ua.StatusBadTimeout
		case 4:
			s.link.Cut()
		}
		return nil
	})
	s.OnCall("Add", 2, func(args []float64) ([]float64, error) { return []float64{args[0] + args[1]}, nil })
	session, err := uaclient.Dial(ctx, s.server)
	check(t, err)
	defer session.Close()
	sum, err := session.Call(ctx, uaserver.NodeID("Machine"), uaserver.NodeID("Add"), []json.RawMessage{[]byte("1"), []byte("2.5")})
	if check(t, err); fmt.Sprintf("%s", sum) != "[3.5]" {
		t.Errorf("got %s", sum)
	}
	for _, c := range []struct{ node, value, want string }{
		{"Speed", "1", "done"}, {"Speed", `"1"`, "refused"}, {"Speed", "[1]", "refused"}, {"Counter", "1", "refused"}, {"None", "1", "refused"},
		{"Speed", "2", "refused"}, {"Speed", "3", "unknown"}, {"Speed", "4", "unknown"}, {"Speed", "5", "refused"},
	} {
		got, err := "unknown", session.Write(ctx, uaserver.NodeID(c.node), []byte(c.value))
		if err == nil {
			got = "done"
		} else if errors.Is(err, uaclient.ErrRefused) {
			got = "refused"
		}
		if got != c.want {
			t.Errorf("%v: %s, %v", c, got, err)
		}
	}
	if len(written) != 4 {
		t.Errorf("%d writes reached the machine, want 4", len(written))
	}
}
