package bridge_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func (r *rig) awaitPosition(entity, epoch string, seq uint64) {
	r.t.Helper()
	testkit.Await(r.t, "the position", func() bool { return r.bridge.Position(entity) == ngsild.Stamp{Epoch: epoch, Seq: seq} })
}

func TestWithoutAGatewayAGapIsWaitedForAndCounted(t *testing.T) {
	r := newRig(t).start()
	r.notify(result("urn:a", "e", 1), result("urn:a", "e", 3), result("urn:a", "e", 3), result("urn:a", "e", 2), result("urn:a", "e", 6))
	expect(t, r.keys(4), "a/e/1", "a/e/2", "a/e/3", "a/e/6")
	r.log.Await(t, "entity=urn:a epoch=e first=4 last=5")
	r.notify(result("urn:a", "new", 5), result("urn:b", "e", 9))
	r.keys(6)
	r.notify(result("urn:a", "e", 7), result("urn:a", "e", 4)) // a straggler, and one that was given up
	expect(t, r.keys(7), "a/e/7")
	expect(t, []int64{r.status().Missed, r.status().Duplicates, r.status().Received}, 2+4+8, 2, 7)
}

func TestTheLostFirstResultsOfANewEntityAreCounted(t *testing.T) {
	r := newRig(t)
	r.trigger().Backfill = true
	r.write(result("urn:old", "e", 7))
	r.start().keys(1)
	r.notify(result("urn:new", "e", 3))
	r.keys(2)
	expect(t, []int64{r.status().Missed}, 2)
	r.restart()
	r.notify(result("urn:newer", "e", 4))
	r.keys(1)
	expect(t, []int64{r.status().Missed}, 3)

	testkit.Await(t, "room", r.bridge.ForgetOne)
	r.notify(result("urn:forgotten", "e", 9)) // for all that the bridge can tell
	r.keys(2)
	expect(t, []int64{r.status().Missed}, 3)
}

func TestResultsGoOnAfterTheirRedisHasGoneBack(t *testing.T) {
	r := newRig(t).start()
	at := func(seq, second int) string {
		return strings.Replace(result("urn:a", "e", seq), `"flow":{`, fmt.Sprintf(`"flow":{"observedAt":"2026-03-04T08:00:%02dZ",`, second), 1)
	}
	r.notify(at(1, 1), at(2, 2), at(3, 3), at(2, 2), at(2, 4), at(3, 5))
	expect(t, r.keys(5), "a/e/1", "a/e/2", "a/e/3", "a/e/2", "a/e/3")
}

func TestMissedWindowsAreFetched(t *testing.T) {
	r := newRig(t)
	g := r.addGateway()
	r.start()
	g.holds("urn:a", "e", young, 1, 9)
	r.notify(machine("urn:a", "e", 9))
	expect(t, r.keys(9), keysOf("a/e/", 1, 9)...)

	g.holds("urn:a", "e", young, 1, 11) // the last notifications are lost
	expect(t, r.keys(11), "a/e/10", "a/e/11")
	g.holds("urn:never", "e", young, 1, 2)
	expect(t, r.keys(13), "never/e/1", "never/e/2")

	g.holds("urn:a", "e", young, 15, 17)
	r.notify(machine("urn:a", "e", 17))
	expect(t, r.keys(16), keysOf("a/e/", 15, 17)...)
	r.log.Await(t, `first=12 last=14 cause="the broker did not notify them, and the gateway no longer holds them"`)
	expect(t, []int64{r.status().Missed}, 3)
}

func TestTheGatewayGetsTheToken(t *testing.T) {
	r := newRig(t)
	r.config.Token = "secret"
	r.addGateway().holds("urn:a", "e", young, 1, 1)
	expect(t, r.start().keys(1), "a/e/1")
}

func TestAnOlderEpochIsFinishedFirst(t *testing.T) {
	r := newRig(t)
	g := r.addGateway()
	g.holds("urn:a", "first", young, 1, 1)
	r.start().keys(1)
	r.stop()
	g.away.Store(true)
	g.holds("urn:a", "first", young, 1, 3)
	g.holds("urn:a", "empty", young, 1, 0)
	g.holds("urn:a", "unseen", young, 1, 1)
	g.holds("urn:a", "last", young, 1, 0)
	r.start().notify(machine("urn:a", "last", 1))
	g.away.Store(false)
	expect(t, r.keys(4), "a/first/2", "a/first/3", "a/unseen/1", "a/last/1")
}

func TestWhereANewTriggerStarts(t *testing.T) {
	t.Run("at what comes now", func(t *testing.T) {
		r := newRig(t)
		g := r.addGateway()
		g.holds("urn:a", "past", old, 1, 5)
		g.holds("urn:a", "e", old, 90, 100)
		g.holds("urn:b", "e", old, 90, 100)
		r.start().awaitPosition("urn:a", "e", 100)
		r.awaitPosition("urn:b", "e", 100)
		r.notify(machine("urn:a", "e", 100)) // it was on its way
		expect(t, r.keys(1), "a/e/100")
		r.stop()
		g.holds("urn:b", "e", old, 90, 102)
		expect(t, r.start().keys(2), "b/e/101", "b/e/102")
	})
	t.Run("with backfill", func(t *testing.T) {
		r := newRig(t)
		r.trigger().Backfill = true
		g := r.addGateway()
		g.holds("urn:a", "past", old, 5, 5)
		g.holds("urn:a", "e", old, 1, 2)
		expect(t, r.start().keys(3), "a/past/5", "a/e/1", "a/e/2")
		expect(t, []int64{r.status().Missed}, 0)
	})
	t.Run("not at its restart", func(t *testing.T) {
		r := newRig(t)
		g := r.addGateway()
		r.start().stop()
		began := time.Now()
		time.Sleep(10 * time.Millisecond)
		g.holds("urn:a", "e", time.Since(began).Seconds(), 1, 2)
		expect(t, r.start().keys(2), "a/e/1", "a/e/2")
	})
}

func TestFetchedWindowsPassTheTriggersFilters(t *testing.T) {
	r := newRig(t)
	r.trigger().IDPattern, r.trigger().Q = "press", "flow==2|flow>4;windowStamp[seq]<7"
	r.config.Triggers = append(r.config.Triggers, *r.trigger(), *r.trigger(), *r.trigger())
	others := r.config.Triggers[1:]
	others[0].Name, others[0].Attributes = "attribute", []string{"pressure"}
	others[1].Name, others[1].Tenant = "tenant", "mill"
	others[2].Name, others[2].Type = "type", "Pump"
	g := r.addGateway()
	g.holds("urn:press", "e", young, 1, 8)
	g.holds("urn:other", "e", young, 1, 8)
	r.start()
	testkit.Await(t, "the fetches", func() bool { return r.status().Filtered == 5 && r.bridge.Status().Triggers[1].Filtered == 8 })
	expect(t, r.keys(3), "press/e/2", "press/e/5", "press/e/6")

	r.notify(result("urn:press:judge", "e", 1), result("urn:press:judge", "e", 5)) // the broker has filtered these
	r.keys(5)
	expect(t, []int64{r.status().Missed, r.status().Fetched}, 0, 3)
}

func TestAGatewayThatIsAwayLosesNothingAndHoldsUpNoOther(t *testing.T) {
	for _, fault := range []string{"refuses", "black hole"} {
		t.Run(fault, func(t *testing.T) {
			r := newRig(t)
			lost, other := r.addGateway(), r.addGateway()
			lost.holds("urn:a", "e", young, 1, 1)
			r.start().keys(1)
			away := &lost.away
			if fault == "black hole" {
				away = &lost.blackHole
			}
			away.Store(true)
			lost.holds("urn:a", "e", young, 1, 5)
			r.notify(series("urn:a", "e", 4, 5)...)
			r.restart() // what waits is on disk

			other.holds("urn:b", "e", young, 1, 3)
			r.notify(machine("urn:b", "e", 3), result("urn:c", "e", 2))
			testkit.Await(t, "the others", func() bool { return r.status().Delivered == 4 })
			r.log.Await(t, "cannot ask the gateway")
			expect(t, []int64{r.status().Early}, 2)

			away.Store(false)
			expect(t, r.keys(8)[4:], keysOf("a/e/", 2, 5)...)
			expect(t, []int64{r.status().Missed}, 1) // the first result of urn:c
		})
	}
}

func TestPatienceWithAGatewayEnds(t *testing.T) {
	r := newRig(t)
	r.config.Patience = 300 * time.Millisecond
	g := r.addGateway()
	g.holds("urn:a", "e", young, 1, 1)
	r.start().keys(1)
	g.away.Store(true)
	r.notify(machine("urn:a", "e", 4))
	expect(t, r.keys(2), "a/e/4")
	r.log.Await(t, `first=2 last=3 cause="the broker did not notify them, and a gateway has been away`)
}

func TestEarlyEventsCannotFillTheSpool(t *testing.T) {
	r := newRig(t)
	r.config.Spool.Size = 1 << 20
	g := r.addGateway()
	g.holds("urn:a", "e", young, 1, 1)
	r.start().keys(1)
	g.away.Store(true)
	r.notify(series("urn:a", "e", 3, 300)...)
	if w := r.post("", machine("urn:a", "e", 301), plain("urn:b", 1)); w.Code != 503 || r.status().Refused != 1 {
		t.Errorf("answered %d %s", w.Code, w.Body)
	}
	testkit.Await(t, "the other entity", func() bool { return r.status().Delivered == 2 })
	g.holds("urn:a", "e", young, 1, 301)
	g.away.Store(false)
	expect(t, r.keys(302)[1:], keysOf("a/e/", 2, 301)...)
}

func TestLostRepeatedAndShuffledNotificationsGiveEachWindowOnceInOrder(t *testing.T) {
	const entities, windows = 5, 60
	r := newRig(t)
	g := r.addGateway()
	r.start()
	random := rand.New(rand.NewPCG(1, 2))
	for seq := 1; seq <= windows; seq += 3 {
		var batches [4][]string
		for i := range entities {
			id := fmt.Sprint("urn:", i)
			g.holds(id, "e", young, 1, uint64(seq+2))
			for _, e := range series(id, "e", seq, seq+2) {
				for range random.IntN(3) {
					n := random.IntN(len(batches))
					batches[n] = slices.Insert(batches[n], random.IntN(len(batches[n])+1), e)
				}
			}
		}
		var posts sync.WaitGroup
		for _, batch := range batches {
			posts.Go(func() { r.post("", batch...) })
		}
		posts.Wait()
	}
	keys := r.keys(entities * windows)
	for i := range entities {
		own := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key[0] != byte('0'+i) })
		expect(t, own, keysOf(fmt.Sprint(i, "/e/"), 1, windows)...)
	}
	expect(t, []int64{r.status().Missed, r.status().Received}, 0, entities*windows)
}
