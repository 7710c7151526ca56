package gateway

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/iotest"

	"github.com/pipit-fn/pipit/runtime/host/workload"
)

func TestASubscriptionWithoutRoomMayBeTriedAgain(t *testing.T) {
	w := httptest.NewRecorder()
	new(Gateway).addSubscription(w, httptest.NewRequest(http.MethodPost, "/subscriptions", iotest.ErrReader(workload.BusyError{})))
	if w.Code != http.StatusTooManyRequests || w.Header().Get("Retry-After") == "" {
		t.Errorf("got %d %s", w.Code, w.Body)
	}
}
