package batch

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

const trip, patience = 10 * time.Millisecond, 50 * time.Millisecond

var errRefused = errors.New("refused")

// site is a sender whose server takes a trip's time, refuses a request with "bad", and hangs on one with "hang".
type site struct {
	Sender[string]
	began time.Time
	calls sync.WaitGroup

	mu       sync.Mutex
	requests []string
	failed   map[string]error
}

func inBubble(t *testing.T, test func(*testing.T, *site)) {
	synctest.Test(t, func(t *testing.T) {
		s := &site{began: time.Now(), failed: map[string]error{}}
		s.Patience, s.Send = patience, s.serve
		test(t, s)
		if synctest.Wait(); s.inFlight+len(s.open)+len(s.behind) != 0 {
			t.Errorf("%d batches are still in flight and %d open, and %d subjects taken", s.inFlight, len(s.open), len(s.behind))
		}
	})
}

func (s *site) serve(ctx context.Context, values []string) error {
	s.mu.Lock()
	s.requests = append(s.requests, fmt.Sprintf("%03d %s", time.Since(s.began).Milliseconds(), strings.Join(values, "+")))
	s.mu.Unlock()
	takes := trip
	if slices.Contains(values, "hang") {
		takes = time.Hour
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(takes):
	}
	if slices.Contains(values, "bad") {
		return errRefused
	}
	return nil
}

// start returns once the call waits. An item's subject is its value, unless it has one.
func (s *site) start(timeout time.Duration, item Item[string]) {
	if item.Subject == "" {
		item.Subject = item.Value
	}
	s.calls.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		if err := s.Do(ctx, item); err != nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.failed[item.Value] = err
		}
	})
	synctest.Wait()
}

func (s *site) call(values ...string) {
	for _, value := range values {
		s.start(time.Second, Item[string]{Value: value})
	}
}

// expect takes each request as its millisecond and its values.
func (s *site) expect(t *testing.T, failed map[string]error, requests ...string) {
	t.Helper()
	s.calls.Wait()
	synctest.Wait()
	if slices.Sort(s.requests); !slices.Equal(s.requests, requests) || fmt.Sprint(s.failed) != fmt.Sprint(failed) {
		t.Errorf("got %q and %v, want %q and %v", s.requests, s.failed, requests, failed)
	}
}

func TestOnlyCallsThatFindTheServerBusyWait(t *testing.T) {
	inBubble(t, func(t *testing.T, s *site) {
		s.call("a", "b", "c")
		time.Sleep(3 * trip)
		s.call("d")
		s.expect(t, nil, "000 a", "010 b+c", "030 d")
	})
}

func TestARequestThatHangsHoldsOthersOnlyForThePatience(t *testing.T) {
	inBubble(t, func(t *testing.T, s *site) {
		s.call("hang", "b", "c")
		s.expect(t, map[string]error{"hang": context.DeadlineExceeded}, "000 hang", "050 b+c")
	})
}

func TestNoCallGetsAnothersError(t *testing.T) {
	inBubble(t, func(t *testing.T, s *site) {
		s.call("a", "b", "bad", "c")
		s.expect(t, map[string]error{"bad": errRefused}, "000 a", "010 b+bad+c", "020 b", "020 bad", "020 c")
	})
}

// A request that is cut off may land at any time, also after the next write of a call that was in it.
func TestARequestLastsWhileAnyOfItsCallsDoes(t *testing.T) {
	inBubble(t, func(t *testing.T, s *site) {
		s.call("a")
		s.start(trip*3/2, Item[string]{Value: "hasty"})
		s.call("c")
		s.expect(t, map[string]error{"hasty": context.DeadlineExceeded}, "000 a", "010 hasty+c")
	})
}

func TestARequestEndsWithTheLastOfItsCalls(t *testing.T) {
	inBubble(t, func(t *testing.T, s *site) {
		s.call("a")
		ctx, cancel := context.WithCancel(t.Context())
		s.calls.Go(func() { _ = s.Do(ctx, Item[string]{Value: "hang"}) })
		synctest.Wait()
		s.start(2*trip, Item[string]{Value: "hasty"})
		time.AfterFunc(3*trip, cancel)
		s.expect(t, map[string]error{"hasty": context.DeadlineExceeded}, "000 a", "010 hang+hasty")
	})
}

func TestASubjectKeepsItsOrder(t *testing.T) {
	next := func(s *site, value string) { s.start(time.Second, Item[string]{Value: value, Subject: "b"}) }
	t.Run("behind one that waits", func(t *testing.T) {
		inBubble(t, func(t *testing.T, s *site) {
			s.call("a", "b")
			next(s, "b2")
			time.Sleep(trip * 3 / 2)
			next(s, "b3")
			s.expect(t, nil, "000 a", "010 b", "020 b2", "030 b3")
		})
	})
	t.Run("behind one that is sent again", func(t *testing.T) {
		inBubble(t, func(t *testing.T, s *site) {
			s.call("a", "b", "bad")
			time.Sleep(trip * 3 / 2)
			next(s, "b2")
			s.expect(t, map[string]error{"bad": errRefused}, "000 a", "010 b+bad", "020 b", "020 bad", "030 b2")
		})
	})
	t.Run("behind one whose call has left it in a request", func(t *testing.T) {
		inBubble(t, func(t *testing.T, s *site) {
			s.call("a")
			s.start(20*trip, Item[string]{Value: "hang"})
			s.start(2*trip, Item[string]{Value: "b"})
			time.Sleep(3 * trip)
			s.start(trip, Item[string]{Value: "b2", Subject: "b"})
			next(s, "b3")
			late := context.DeadlineExceeded
			s.expect(t, map[string]error{"hang": late, "b": late, "b2": late}, "000 a", "010 hang+b", "200 b3")
		})
	})
}

func TestWhatHasTimedOutIsNotSent(t *testing.T) {
	inBubble(t, func(t *testing.T, s *site) {
		s.call("a")
		s.start(trip/2, Item[string]{Value: "hasty"})
		s.call("b", "c")
		s.expect(t, map[string]error{"hasty": context.DeadlineExceeded}, "000 a", "010 b+c")
	})
}

// lagging is a context whose timer fires a trip after its deadline.
type lagging struct{ context.Context }

func (l lagging) Deadline() (time.Time, bool) {
	deadline, bounded := l.Context.Deadline()
	return deadline.Add(-trip), bounded
}

func TestACallEndsAtItsDeadlineThoughItsTimerIsLate(t *testing.T) {
	inBubble(t, func(t *testing.T, s *site) {
		s.call("a")
		ctx, cancel := context.WithTimeout(t.Context(), 5*trip)
		defer cancel()
		s.calls.Go(func() {
			if err := s.Do(lagging{ctx}, Item[string]{Value: "hang"}); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		})
		synctest.Wait()
		s.start(2*trip, Item[string]{Value: "hasty"})
		s.expect(t, map[string]error{"hasty": context.DeadlineExceeded}, "000 a", "010 hang+hasty")
	})
}

func TestLanesAndSubjectsAreKeptApart(t *testing.T) {
	inBubble(t, func(t *testing.T, s *site) {
		s.call("a", "b")
		s.start(time.Second, Item[string]{Value: "other", Lane: "mill"})
		s.start(time.Second, Item[string]{Value: "b2", Subject: "b"})
		s.call("c")
		s.expect(t, nil, "000 a", "010 b+c", "010 other", "020 b2")
	})
}

func TestABatchIsBounded(t *testing.T) {
	inBubble(t, func(t *testing.T, s *site) {
		s.call("a", "b")
		s.start(time.Second, Item[string]{Value: "huge", Bytes: maxBytes + 1})
		var many []string
		for i := range maxItems {
			many = append(many, fmt.Sprint(i))
		}
		s.call(many...)
		s.call("last")
		s.expect(t, nil, "000 "+strings.Join(many, "+"), "000 a", "000 b", "000 huge", "010 last")
	})
}

func TestManyCallsWithRefusalsAndTimeouts(t *testing.T) {
	inBubble(t, func(t *testing.T, s *site) {
		var mu sync.Mutex
		random, written := rand.New(rand.NewPCG(1, 2)), map[byte][]string{}
		draw := func(most time.Duration) time.Duration {
			mu.Lock()
			defer mu.Unlock()
			return time.Duration(random.Int64N(int64(most)))
		}
		s.Send = func(_ context.Context, values []string) error {
			time.Sleep(draw(2 * patience))
			if slices.ContainsFunc(values, func(v string) bool { return strings.HasSuffix(v, "7") }) {
				return errRefused
			}
			mu.Lock()
			defer mu.Unlock()
			for _, v := range values {
				written[v[0]] = append(written[v[0]], v)
			}
			return nil
		}
		var values []string
		for i := range 1000 {
			value := fmt.Sprintf("%c%03d", 'a'+i%13, i)
			values = append(values, value)
			s.start(draw(time.Second), Item[string]{Value: value, Lane: fmt.Sprint(value[0] % 2), Subject: value[:1]})
			time.Sleep(draw(trip))
		}
		s.calls.Wait()
		time.Sleep(time.Second) // for the requests that outlast their calls
		synctest.Wait()
		for _, v := range values {
			if err := s.failed[v]; err == nil && !slices.Contains(written[v[0]], v) || errors.Is(err, errRefused) && !strings.HasSuffix(v, "7") {
				t.Errorf("%s is lost, with the error %v", v, err)
			}
		}
		for _, writes := range written {
			if !slices.IsSorted(writes) || len(slices.Compact(slices.Clone(writes))) != len(writes) {
				t.Errorf("out of order, or doubled: %q", writes)
			}
		}
	})
}
