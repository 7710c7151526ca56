package source

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

// inProcess carries requests to a handler without a network.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	p.ServeHTTP(w, r)
	return w.Result(), r.Context().Err()
}

func TestWarmFunctionsLastWhileTheProxyAnswers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var answer atomic.Pointer[string]
		answer.Store(new("{}"))
		routes := http.NewServeMux()
		routes.HandleFunc("GET /warm", func(w http.ResponseWriter, r *http.Request) {
			if *answer.Load() == "hang" {
				<-r.Context().Done()
			}
			fmt.Fprint(w, *answer.Load())
		})
		proxy := must(NewProxy("http://proxy.invalid", Access{Token: "secret"}))
		proxy.client.Transport = inProcess{listen.Guard("secret", routes)}
		var log testkit.Buffer
		service := elect.NewService("plant", must(elect.Parse([]byte(twoNodes))), quiet)
		go proxy.FollowWarm(t.Context(), service, log.Logger())
		for i, step := range []struct {
			answer  string
			seconds int
			warm    string
		}{
			{`{"cloud": ["filter"], "moon": ["alarm"]}`, 2, "filter"},
			{`{"cloud": ["detect"]}`, 2, "detect"},
			{`{"cloud": "filter"}`, 8, "detect"},
			{`<html>`, 60, ""},
			{`{"CLOUD": ["filter"]}`, 2, "filter"},
			{"hang", 15, ""},
		} {
			answer.Store(&step.answer)
			time.Sleep(time.Duration(step.seconds) * time.Second)
			synctest.Wait()
			if cloud, _ := service.Topology().Node("cloud"); strings.Join(cloud.Warm, " ") != step.warm {
				t.Errorf("after step %d: got %q", i, cloud.Warm)
			}
		}
		if strings.Count(log.String(), "level=WARN") != 2 {
			t.Errorf("want a warning for each of two outages in:\n%s", &log)
		}
	})
}
