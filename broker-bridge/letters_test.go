package bridge_test

import (
	"encoding/json"
	"net/http"
	"testing"
	"time"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/testkit"
)

func (r *rig) letterKeys() (keys []string) {
	for _, l := range r.bridge.Letters("") {
		keys = append(keys, l.Key[len("watch/plant/urn:"):])
	}
	return keys
}

func TestDeadLettersAreKeptReplayedAndDeleted(t *testing.T) {
	r := newRig(t).start()
	r.answerWith(always(http.StatusUnprocessableEntity))
	r.bridge.KeepLetters(4)
	r.notify(series("urn:a", "e", 1, 5)...)
	r.keys(5)
	expect(t, []bridge.LettersStatus{r.bridge.Status().Letters}, bridge.LettersStatus{Held: 4, Dropped: 1})
	r.restart()
	expect(t, r.letterKeys(), keysOf("a/e/", 2, 5)...)

	letters := r.bridge.Letters("watch")
	var shown bridge.Letter
	r.must(json.Unmarshal(r.request("GET", "/letters/"+letters[0].ID, "").Body.Bytes(), &shown))
	if string(shown.Body) != machine("urn:a", "e", 2) || shown.Status != 422 || shown.Attempts != 1 || shown.Entity != "urn:a" {
		t.Errorf("the letter is %+v", shown)
	}
	r.request("POST", "/letters/"+letters[0].ID+"/replay", "") // and fails again
	r.keys(1)
	r.request("DELETE", "/letters/"+letters[1].ID, "")
	expect(t, r.letterKeys(), "a/e/4", "a/e/5", "a/e/2")

	r.answerWith(nil)
	expect(t, []string{r.request("POST", "/letters/replay?trigger=watch", "").Body.String()}, "{\"count\":3}\n")
	expect(t, r.keys(4), "a/e/4", "a/e/5", "a/e/2")
	r.restart()
	expect(t, r.letterKeys())
}

func TestRetryForEndsInADeadLetterThatOutlivesItsTrigger(t *testing.T) {
	r := newRig(t)
	r.trigger().RetryFor = 30 * time.Millisecond
	r.start().answerWith(always(http.StatusServiceUnavailable))
	r.notify(machine("urn:a", "e", 1))
	r.keys(1)
	r.stop()
	r.trigger().Name = "other"
	_, err := r.start().bridge.ReplayAll("")
	testkit.WantError(t, err, "put watch back")
	expect(t, []int{r.bridge.DeleteLetters("other"), r.bridge.DeleteLetters("watch")}, 0, 1)
}

func TestALongOutageDropsNoLetter(t *testing.T) {
	r := newRig(t)
	r.trigger().RetryFor = time.Nanosecond
	r.start().bridge.KeepLetters(2)
	r.answerWith(func(_ string, attempt int) int { return []int{503, 503, 503, 200}[attempt-1] })
	for seq := range 4 {
		r.notify(machine("urn:a", "e", seq+1))
	}
	r.settle(4)
	expect(t, []int64{r.status().Failed, r.status().Delivered, r.bridge.Status().Letters.Dropped}, 1, 3, 0)
}

func TestOperatorRoutesAreGuarded(t *testing.T) {
	r := newRig(t)
	r.config.Token = "secret"
	r.start()
	for route, want := range map[[2]string]int{
		{"GET", "/status"}: 200, {"GET", "/letters"}: 200, {"GET", "/letters/x"}: 404,
		{"POST", "/letters/replay"}: 200, {"POST", "/letters/x/replay"}: 404,
		{"DELETE", "/letters"}: 200, {"DELETE", "/letters/x"}: 404, {"DELETE", "/removed/watch"}: 404,
		{"DELETE", "/letters?triger=watch"}: 400, {"DELETE", "/letters?trigger="}: 400,
	} {
		without, with := r.request(route[0], route[1], ""), r.request(route[0], route[1], "", "Authorization", "Bearer secret")
		if without.Code != http.StatusUnauthorized || with.Code != want {
			t.Errorf("%s: %d without the token, and %d with it", route, without.Code, with.Code)
		}
	}
	if w := r.request("DELETE", "/letters", "trigger=other", "Authorization", "Bearer secret"); w.Code != http.StatusBadRequest {
		t.Errorf("a filter in the body, which would have deleted every letter, got %d", w.Code)
	}
}

func TestAnOutageUsesUpNoRetries(t *testing.T) {
	t.Run("of a function that fails", func(t *testing.T) {
		r := newRig(t).start()
		r.answerWith(func(_ string, attempt int) int { return []int{503, 503, 500, 500, 200}[attempt-1] })
		r.notify(machine("urn:a", "e", 1))
		r.settle(1)
		expect(t, []int64{r.status().Delivered}, 1)
	})
	t.Run("by holding the first call", func(t *testing.T) {
		const retryFor = 20 * time.Millisecond
		r := newRig(t)
		r.trigger().RetryFor = retryFor
		r.start().answerWith(func(_ string, attempt int) int {
			if attempt > 1 {
				return 200
			}
			time.Sleep(2 * retryFor)
			return 504
		})
		r.notify(machine("urn:a", "e", 1))
		r.settle(1)
		expect(t, []int64{r.status().Delivered}, 1)
	})
}
