package bridge_test

import (
	"crypto/rand"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestWhatIsAnsweredSurvivesAKill(t *testing.T) {
	r := newRig(t).start()
	r.answerWith(always(http.StatusServiceUnavailable))
	r.notify(series("urn:a", "e", 1, 3)...)
	killed := r.killed()
	r.stop()
	r.config.Data, r.calls = killed, nil
	r.answerWith(nil)
	r.start().notify(series("urn:a", "e", 2, 4)...)
	expect(t, slices.Compact(r.keys(4)), keysOf("a/e/", 1, 4)...)
	expect(t, []int64{r.status().Duplicates}, 2)
}

func TestAKillRepeatsFewerCallsThanAFunctionRemembers(t *testing.T) {
	const backlog = 200
	r := newRig(t).start()
	killed := make(chan string, 1)
	r.answerWith(func(key string, attempt int) int {
		if strings.HasSuffix(key, "/200") && attempt == 1 {
			killed <- r.killed()
		}
		return http.StatusOK
	})
	r.notify(series("urn:a", "e", 1, backlog)...)
	r.keys(backlog)
	r.stop()
	r.config.Data = <-killed
	again := r.start().keys(1)
	if len(again) > bridge.MaxRepeats {
		t.Errorf("%d calls are made again", len(again))
	}
	expect(t, again, keysOf("a/e/", backlog+1-len(again), backlog)...)
}

// bulky is a write of 50 kB that does not compress.
func bulky(seq int) string {
	var noise strings.Builder
	for range 2000 {
		noise.WriteString(rand.Text())
	}
	return strings.Replace(machine("urn:a", "e", seq), `{`, `{"noise":"`+noise.String()+`",`, 1)
}

func TestAFullSpoolRefusesAndKeepsWhatItHas(t *testing.T) {
	r := newRig(t)
	r.config.Spool.Size = 1 << 20
	r.start().answerWith(always(http.StatusServiceUnavailable))
	stored := 0
	w := r.post("", bulky(1))
	for ; w.Code == http.StatusOK && stored < 100; w = r.post("", bulky(stored+1)) {
		stored++
	}
	if w.Code != http.StatusServiceUnavailable || !strings.Contains(w.Body.String(), "the spool is full") || r.status().Refused != 1 {
		t.Fatalf("after %d: %d %s", stored, w.Code, w.Body)
	}
	r.restart()
	r.answerWith(nil)
	expect(t, slices.Compact(r.keys(int64(stored))), keysOf("a/e/", 1, stored)...)
	r.notify(bulky(stored + 1)) // the refusal has not moved the position
	expect(t, r.keys(int64(stored+1)), keysOf("a/e/", stored+1, stored+1)...)
}

func TestDropOldestCountsWhatGivesWay(t *testing.T) {
	r := newRig(t)
	r.config.Spool = spool.Limits{Size: 1 << 20, WhenFull: spool.DropOldest}
	r.start().answerWith(always(http.StatusServiceUnavailable))
	for seq := 1; seq <= 30; seq++ {
		r.notify(bulky(seq))
	}
	r.answerWith(nil)
	keys, s := r.keys(30), r.status()
	if keys[len(keys)-1] != "a/e/30" || s.Lost == 0 || s.Lost+s.Delivered != 30 {
		t.Errorf("the last call is %s", keys[len(keys)-1])
	}
}

func TestASpoolCutShortKeepsItsStartAndTheRestIsFetched(t *testing.T) {
	r := newRig(t)
	g := r.addGateway()
	g.holds("urn:a", "e", young, 1, 0)
	r.start().answerWith(always(http.StatusServiceUnavailable))
	r.awaitPosition("urn:a", "e", 0)
	for seq := 1; seq <= 3; seq++ {
		r.notify(bulky(seq))
	}
	r.stop()
	files, _ := filepath.Glob(filepath.Join(r.config.Data, "bridge", "spool", "*"))
	for _, file := range files {
		if info, err := os.Stat(file); err == nil && info.Size() > 150_000 && info.Size() < 200_000 {
			r.must(os.Truncate(file, 130_000))
		}
	}
	g.holds("urn:a", "e", young, 3, 3)
	r.answerWith(nil)
	expect(t, slices.Compact(r.start().keys(3)), keysOf("a/e/", 1, 3)...)
	if s := r.bridge.Status(); s.Spool.Damage == "" || s.Triggers[0].Fetched != 1 {
		t.Error("the damage is not reported, or the third was not fetched")
	}
}

func TestAnUnknownFormatIsRefused(t *testing.T) {
	r := newRig(t).start()
	second, err := bridge.New(r.config)
	r.must(err)
	if second.Open() == nil {
		t.Error("two bridges have one folder open")
	}
	r.stop()
	s, err := spool.Open(filepath.Join(r.config.Data, "bridge", "spool"), spool.Options{})
	r.must(err)
	r.must(s.Append(spool.Entry{Stream: "manifest", State: []byte(`{"version":2,"triggers":7}`)}))
	r.must(s.Close())
	testkit.WantError(t, second.Open(), "format version 2")
}

func TestARemovedTriggersEventsWaitInSight(t *testing.T) {
	r := newRig(t).start()
	r.answerWith(always(http.StatusServiceUnavailable))
	r.notify(series("urn:a", "e", 1, 2)...)
	rename := func(name string) {
		r.trigger().Name = name
		r.restart()
	}
	r.config.Triggers = slices.Clone(r.config.Triggers)
	rename("other")
	r.log.Await(t, "pipit letters discard watch")
	r.log.Await(t, `deleted the subscription of a removed trigger" subscription=`+subscription)
	expect(t, r.bridge.Status().Removed, bridge.RemovedStatus{Trigger: "watch", Queued: 2})
	rename("watch")
	expect(t, []int64{r.status().Queued}, 2)
	rename("other")
	if w := r.request("DELETE", "/removed/watch", ""); w.Body.String() != "{\"count\":2}\n" {
		t.Errorf("answered %d %s", w.Code, w.Body)
	}
	r.restart()
	if s := r.bridge.Status(); s.Removed != nil || s.Spool.Waiting != 0 {
		t.Error("the discarded events are back")
	}
}

func TestOnlyAnEntityAtRestThatNoGatewayWritesIsForgotten(t *testing.T) {
	r := newRig(t).start()
	r.notify(machine("urn:a", "e", 1), result("urn:b", "e", 1))
	r.keys(2)
	r.answerWith(always(http.StatusServiceUnavailable))
	r.notify(plain("urn:c", 1))
	testkit.Await(t, "room", r.bridge.ForgetOne)
	if r.bridge.ForgetOne() || r.bridge.Position("urn:b").Seq != 0 {
		t.Error("another is forgotten")
	}
	r.answerWith(nil)
	r.keys(3)
	r.notify(result("urn:b", "f", 1))
	expect(t, r.keys(4), "b/f/1")
}
