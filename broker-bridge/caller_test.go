package bridge

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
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
