package bridge

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/pipit-fn/pipit/runtime/host"
)

func TestACauseThatIsCutShortHasNoPartOfTheToken(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, strings.Repeat(".", maxCause-20), r.Header.Get("Authorization"), strings.Repeat(".", maxCause))
	}))
	defer proxy.Close()
	c := newCaller(t.Context(), proxy.URL, "hush-hush-hush-hush", nil)
	c.await(t.Context())
	if _, err := c.call(call{}); err == nil || !strings.HasSuffix(err.Error(), "Bearer [hidden].....") {
		t.Errorf("got %v", err)
	}
}

func TestTheConnectionsOfABurstFallIdleAfterIt(t *testing.T) {
	const burst = 8
	var arrived, calls sync.WaitGroup
	arrived.Add(burst)
	usedAfter := make(chan string, burst)
	proxy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get(host.HeaderEntity) == "burst" {
			arrived.Done()
			arrived.Wait()
			return
		}
		usedAfter <- r.RemoteAddr
	}))
	defer proxy.Close()
	c := newCaller(t.Context(), proxy.URL, "", nil)
	send := func(entity string) {
		c.await(t.Context())
		if _, err := c.call(call{entity: entity}); err != nil {
			t.Error(err)
		}
	}
	for range burst {
		calls.Go(func() { send("burst") })
	}
	calls.Wait()
	used := map[string]bool{}
	for range burst {
		send("after")
	}
	for len(usedAfter) > 0 {
		used[<-usedAfter] = true
	}
	if len(used) != 1 {
		t.Errorf("calls that came one at a time kept %d connections in use", len(used))
	}
}
