package proxy

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
	"github.com/pipit-fn/pipit/scheduler-proxy/provider"
)

// hangsLater answers one call, and holds the rest until the test ends.
func hangsLater(t *testing.T) string {
	var calls atomic.Int64
	return server(t, func(http.ResponseWriter, *http.Request) {
		if calls.Add(1) > 1 {
			<-t.Context().Done()
		}
	})
}

func TestAHedgeRescuesACallThatHangs(t *testing.T) {
	p := open(t, Config{Providers: at(hangsLater(t), server(t, answering(200))), Functions: idempotent, Policy: policy.First, Budgets: hedging})
	invoke(t, p, "f")
	if got := invoke(t, p, "f"); got.Provider != "b" || got.Attempts != 2 {
		t.Errorf("got %+v", got)
	}
	if d := p.Decisions(); d[0].Reason != "hedge" || d[0].Outcome != "ok" || d[1].Outcome != "" {
		t.Errorf("got %+v", d)
	}
}

func TestCallsThatMustNotBeRacedFailOverOnlyAfterGivingUp(t *testing.T) {
	for name, c := range map[string]struct {
		function Function
		header   http.Header
	}{
		"about an entity": {header: http.Header{host.HeaderEntity: {"urn:a"}}},
		"a step":          {header: http.Header{host.HeaderStateKey: {"k"}}},
		"one at a time":   {function: Function{OneAtATime: true}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.function.Name, c.function.Idempotent, c.function.Timeout = "f", true, 4*time.Second
			p := open(t, Config{Providers: at(hangsLater(t), server(t, answering(200))), Functions: []Function{c.function}, Policy: policy.First, Budgets: hedging})
			invoke(t, p, "f")
			got, err := p.Invoke(t.Context(), Request{Function: "f", Header: c.header})
			if d := p.Decisions(); err != nil || got.Provider != "b" || d[0].Reason != "failover" || d[1].Outcome != "failed" {
				t.Errorf("got %+v, %v after %+v", got, err, d)
			}
		})
	}
}

func TestAFunctionThatIsNotIdempotentIsWarmedWithoutRunning(t *testing.T) {
	var runs, warmUps atomic.Int64
	gateway := func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/function/f/_/health" && r.Method == http.MethodGet {
			warmUps.Add(1)
		} else {
			runs.Add(1)
		}
	}
	providers := at(server(t, gateway), server(t, gateway), server(t, gateway))
	providers[0].Kind, providers[1].Kind = provider.OpenFaaS, provider.OpenFaaS // the third has no such path
	p := open(t, Config{Providers: providers, Policy: policy.First})
	for range 60 {
		invoke(t, p, "f")
	}
	testkit.Await(t, "a warm-up", func() bool { return warmUps.Load() > 0 })
	if runs.Load() != 60 {
		t.Errorf("60 calls ran %d times", runs.Load())
	}
}

func TestACopysRefusalIsNeverTheAnswer(t *testing.T) {
	var copies atomic.Int64
	slow := server(t, func(http.ResponseWriter, *http.Request) { time.Sleep(2 * time.Millisecond) })
	misconfigured := server(t, func(w http.ResponseWriter, _ *http.Request) {
		copies.Add(1)
		w.WriteHeader(http.StatusBadRequest)
	})
	p := open(t, Config{Providers: at(slow, misconfigured), Functions: idempotent, Policy: policy.First})
	for range 40 {
		if got := invoke(t, p, "f"); got.Status != 200 {
			t.Fatalf("got %+v", got)
		}
	}
	testkit.Await(t, "a copy", func() bool { return copies.Load() > 0 })
}

// Hedges and retries abound here, and bodies outlive their calls.
func TestUnderTurmoilEachCallerGetsItsOwnAnswerAndEdgeOnlyHolds(t *testing.T) {
	var strays, mangled atomic.Int64
	unruly := func(edge bool) string {
		return server(t, func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(rand.N(time.Millisecond))
			if rand.N(20) == 0 {
				time.Sleep(20 * time.Millisecond)
			}
			body, err := io.ReadAll(r.Body)
			if !edge && r.URL.Path == "/secret" {
				strays.Add(1)
			}
			if err == nil && string(body) != strings.Repeat(r.URL.RawQuery, 5000) {
				mangled.Add(1)
			}
			if edge && rand.N(3) == 0 {
				w.WriteHeader(http.StatusInternalServerError)
			}
			_, _ = w.Write(body)
		}) + "/{function}"
	}
	config := Config{
		Providers: at(unruly(false), unruly(true), unruly(true), unruly(false)), Learn: true, Data: t.TempDir(), Budgets: hedging,
		Functions: []Function{{Name: "secret", Idempotent: true, Label: policy.EdgeOnly}, {Name: "open", Idempotent: true}},
	}
	config.Providers[1].Edge, config.Providers[2].Edge = true, true
	p := open(t, config)
	url, _ := listenFor(t, p)
	var callers sync.WaitGroup
	for caller := range 8 {
		callers.Go(func() {
			for i := range 100 {
				id := fmt.Sprint(caller, "-", i)
				body := strings.Repeat(id, 5000)
				if got, _ := testkit.Post(url+"/function/"+config.Functions[caller%2].Name+"?"+id, body); got != "200 "+body && got != "500 "+body {
					t.Errorf("%s got %.60s", id, got)
				}
				if caller == 0 && i%20 == 0 && p.Reload(config) != nil {
					t.Error("the reload failed")
				}
			}
		})
	}
	callers.Wait()
	if strays.Load()+mangled.Load() > 0 {
		t.Errorf("%d attempts left the edge, and %d had another call's body", strays.Load(), mangled.Load())
	}
	text := metricsOf(t, p)
	for _, reason := range []string{"failover", "hedge"} {
		if strings.Count(text, `reason="`+reason+`"} 0`) == strings.Count(text, `reason="`+reason+`"}`) {
			t.Errorf("no attempt was a %s", reason)
		}
	}
	testkit.Await(t, "every attempt to end", func() bool {
		s := p.Status()
		for _, e := range s.Functions["open"] {
			s.InFlight += e.InFlight
		}
		return s.InFlight == 0
	})
}

func TestAHedgeRescuesACallWhoseBodyHangsOrWhoseFirstHedgeFails(t *testing.T) {
	var first, second atomic.Int64
	stalling := server(t, func(w http.ResponseWriter, _ *http.Request) {
		if first.Add(1) > 1 {
			w.Header().Set("Content-Length", "10")
			_ = http.NewResponseController(w).Flush()
			<-t.Context().Done()
		}
	})
	failsOnce := server(t, func(w http.ResponseWriter, _ *http.Request) {
		if second.Add(1) == 1 {
			w.WriteHeader(http.StatusInternalServerError)
		}
	})
	p := open(t, Config{Providers: at(stalling, failsOnce), Functions: idempotent, Policy: policy.First, Budgets: Budgets{Retries: new(0.0), Hedges: hedging.Hedges}})
	invoke(t, p, "f")
	if got := invoke(t, p, "f"); got.Status != 200 || got.Attempts != 3 {
		t.Errorf("got %+v", got)
	}
}

func TestAConnectionThatStallsLeavesTimeForAnother(t *testing.T) {
	silent := "https://" + testkit.Listen(t).Addr().String() // it never shakes hands
	p := open(t, Config{Providers: at(silent, server(t, answering(200))), Functions: []Function{{Name: "f", Timeout: 2500 * time.Millisecond}}, Policy: policy.First})
	if got := invoke(t, p, "f"); got.Provider != "b" {
		t.Errorf("got %+v", got)
	}
}
