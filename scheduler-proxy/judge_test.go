package proxy

import (
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
)

// switchable answers with a status that can be changed, and counts its calls.
type switchable struct{ status, calls atomic.Int64 }

func newSwitchable(t *testing.T, status int64) (*switchable, string) {
	s := new(switchable)
	s.status.Store(status)
	return s, server(t, func(w http.ResponseWriter, _ *http.Request) {
		s.calls.Add(1)
		w.WriteHeader(int(s.status.Load()))
	})
}

var failoverOnly = Budgets{Hedges: new(0.0), WarmUps: new(0.0)}

func TestAForeignHandlerThatRefusesEverythingIsNotBlamed(t *testing.T) {
	for _, status := range []int64{302, 400, 404, 422} {
		handler, url := newSwitchable(t, status)
		p := open(t, Config{Providers: at(url, url, url), Functions: idempotent, Budgets: failoverOnly})
		for range 50 {
			if got := invoke(t, p, "f"); got.Status != int(status) || got.NotRun {
				t.Fatalf("got %+v, want %d", got, status)
			}
		}
		for _, e := range p.Status().Functions["f"] {
			if e.Failure > 0.001 || e.Ejected || handler.calls.Load() > 53 {
				t.Errorf("after %d runs that ended in %d: %+v", handler.calls.Load(), status, e)
			}
		}
	}
}

func TestAProviderThatAloneRefusesAttractsNoCalls(t *testing.T) {
	for _, status := range []int64{302, 400, 401, 404} {
		for _, goodAtFirst := range []int{0, 10} {
			edge, url := newSwitchable(t, 200)
			p := open(t, Config{Providers: at(url, server(t, answering(200))), Policy: policy.First, Budgets: failoverOnly})
			for range goodAtFirst {
				invoke(t, p, "f")
			}
			edge.status.Store(status)
			refused := 0
			for range 40 {
				if invoke(t, p, "f").Status != 200 {
					refused++
				}
			}
			if refused > 12 { // even a policy that insists on it
				t.Errorf("%d calls got its %d, after %d good ones", refused, status, goodAtFirst)
			}
		}
	}
}

func TestAHandlersAnswerIsNotLostToALaterAttemptWithoutOne(t *testing.T) {
	for _, status := range []int{404, 500} {
		p := open(t, Config{Providers: at(server(t, answering(status)), refusing), Functions: []Function{{Name: "f", Idempotent: true, Attempts: 2}}, Policy: policy.First})
		if got := invoke(t, p, "f"); got.Status != status || got.Provider != "a" || got.NotRun {
			t.Errorf("got %+v, want %d", got, status)
		}
	}
}

func TestAForeignDeploymentIsNotTakenForOurs(t *testing.T) {
	foreign, url := newSwitchable(t, 200)
	config := Config{Providers: at(server(t, answering(200, host.HeaderInstance)), url), Policy: policy.RoundRobin}
	p, sent := open(t, config), int64(0)
	for range 60 {
		if invoke(t, p, "f").Provider == "b" {
			sent++
		}
	}
	if foreign.calls.Load() != sent {
		t.Errorf("its handler ran %d times for %d calls", foreign.calls.Load(), sent)
	}
	foreign.status.Store(http.StatusForbidden)
	config.Providers = at(url+"/one", url+"/two")
	if err := p.Reload(config); err != nil {
		t.Fatal(err)
	}
	if got := invoke(t, p, "f"); got.Attempts != 1 || got.NotRun {
		t.Errorf("got %+v", got)
	}
}

func TestARefusalNeverMakesACallRunTwiceUnlessItIsIdempotent(t *testing.T) {
	foreign, url := newSwitchable(t, http.StatusForbidden)
	p := open(t, Config{Providers: at(server(t, answering(200, host.HeaderInstance)), url), Policy: policy.RoundRobin})
	for range 6 {
		if got := invoke(t, p, "f"); got.Attempts != 1 || got.NotRun {
			t.Fatalf("got %+v", got)
		}
	}
	if foreign.calls.Load() == 0 {
		t.Error("no call was refused")
	}
}

func TestRefusalsThatAllProvidersShareEjectNone(t *testing.T) {
	handler, url := newSwitchable(t, 200)
	p := open(t, Config{Providers: at(url, url, url), Policy: policy.First, Budgets: failoverOnly})
	invoke(t, p, "f")
	handler.status.Store(http.StatusFound)
	for range 200 {
		invoke(t, p, "f")
	}
	for _, e := range p.Status().Functions["f"] {
		if e.Failure > 0.001 {
			t.Errorf("got %+v", e)
		}
	}
}

func TestADoubtedRefusalHidesNoFailure(t *testing.T) {
	lacking, failing := server(t, answering(404)), server(t, answering(500))
	broken := server(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for want, providers := range map[int][]string{502: {lacking, broken}, 500: {failing, lacking}} {
		url := serve(t, Config{Providers: at(providers...), Functions: []Function{{Name: "f", Idempotent: true, Attempts: 2}}, Policy: policy.First})
		if got := post(t, url+"/function/f", nil); got.status != want {
			t.Errorf("got %+v, want %d", got, want)
		}
	}
}
