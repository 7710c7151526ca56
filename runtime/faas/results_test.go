package faas_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/internal/redistest"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func TestConcurrentCallsShareRequestsButNotTenantsOrErrors(t *testing.T) {
	const pumps, refused = 60, 7
	redistest.Each(t, func(t *testing.T, address string) {
		var mu sync.Mutex
		totals, largest := map[string]string{}, 0
		broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(30 * time.Millisecond) // so that calls find it busy
			var results []ngsild.Entity
			_ = json.NewDecoder(r.Body).Decode(&results) // what is not read shows as missing
			mu.Lock()
			defer mu.Unlock()
			largest = max(largest, len(results))
			if slices.ContainsFunc(results, func(e ngsild.Entity) bool { return e.ID == fmt.Sprintf("urn:%d:total-flow", refused) }) {
				w.WriteHeader(http.StatusBadRequest)
				return
			}
			for _, e := range results {
				totals[r.Header.Get(host.HeaderTenant)+" "+e.ID] = string(e.Attributes["total"].Value)
			}
		}))
		defer broker.Close()
		instance := totalFlow.Instance(open(t, faasenv.Config{BrokerURL: broker.URL, RedisURL: "redis://" + address}))

		tenants := []string{"", "mill"}
		var calls sync.WaitGroup
		for i := range pumps {
			calls.Go(func() {
				want := http.StatusOK
				if i == refused {
					want = http.StatusUnprocessableEntity
				}
				for range 3 {
					expect(t, invoke(t, instance, fmt.Sprintf(`{"id":"urn:%d","type":"Pump","flow":%[1]d}`, i), host.HeaderTenant, tenants[i%2]), want, "")
				}
			})
		}
		calls.Wait()
		for i := range pumps {
			if got := totals[fmt.Sprintf("%s urn:%d:total-flow", tenants[i%2], i)]; i != refused && got != fmt.Sprint(3*i) {
				t.Errorf("the total of pump %d is %q", i, got)
			}
		}
		if len(totals) != pumps-1 || largest < 2 {
			t.Errorf("%d entities were written, at most %d at a time", len(totals), largest)
		}
	})
}

func TestARefusedResultDoesNotDoubleTheOthers(t *testing.T) {
	const pumps, refused = 20, "urn:7:total-flow"
	var mu sync.Mutex
	writes := map[string]int{}
	broker := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(30 * time.Millisecond) // so that calls find it busy
		var results []ngsild.Entity
		_ = json.NewDecoder(r.Body).Decode(&results) // what is not read shows as missing
		mu.Lock()
		defer mu.Unlock()
		for _, e := range results {
			if writes[e.ID]++; e.ID == refused {
				w.WriteHeader(http.StatusMultiStatus)
				fmt.Fprintf(w, `{"errors":[{"entityId":%q,"error":{"status":400,"title":"Bad"}}]}`, e.ID)
			}
		}
	}))
	defer broker.Close()
	instance := totalFlow.Instance(open(t, faasenv.Config{BrokerURL: broker.URL, RedisURL: "redis://" + miniredis.RunT(t).Addr()}))
	var calls sync.WaitGroup
	for i := range pumps {
		calls.Go(func() {
			resp := invoke(t, instance, fmt.Sprintf(`{"id":"urn:%d","type":"Pump","flow":1}`, i))
			if id := fmt.Sprintf("urn:%d:total-flow", i); id == refused {
				expect(t, resp, http.StatusUnprocessableEntity, "Bad for "+id)
			} else {
				expect(t, resp, http.StatusOK, id)
			}
		})
	}
	calls.Wait()
	if counts := slices.Collect(maps.Values(writes)); len(counts) != pumps || slices.Max(counts) != 1 {
		t.Errorf("the writes are %v", writes)
	}
}
