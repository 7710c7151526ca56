package remote

import (
	"context"
	"crypto/tls"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/testkit"
)

// reports watches until there are that many.
func reports(t *testing.T, config Config, count int) (got []Report) {
	config.URL = refusing
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	open(t, config).Watch(ctx, func() []string { return []string{"warm", "cold", "made-up"} }, func(r Report) {
		if got = append(got, r); len(got) == count {
			cancel()
		}
	})
	return got
}

// api gives its answer only to the request with this target, Authorization and Nuclio namespace.
func api(want, answer string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if got := strings.TrimSpace(r.RequestURI + " " + r.Header.Get("Authorization") + r.Header.Get("X-Nuclio-Function-Namespace")); got != want {
			http.Error(w, got, http.StatusUnauthorized)
			return
		}
		fmt.Fprint(w, answer)
	}
}

func TestWarmth(t *testing.T) {
	revision := func(service, status string) string {
		return fmt.Sprintf(`{"metadata":{"labels":{"serving.knative.dev/service":%q}},"status":{%s}}`, service, status)
	}
	kubernetes, ca := serveTLS(t, new(tls.Config), api(
		"/apis/serving.knative.dev/v1/namespaces/default/revisions?labelSelector=serving.knative.dev%2FroutingState%3Dactive&resourceVersion=0 Bearer t",
		`{"kind":"RevisionList","items":[`+revision("warm", `"actualReplicas":1`)+","+revision("warm", `"actualReplicas":0`)+","+revision("cold", "")+"]}"))
	gateway := upstream(t, api("/system/functions?namespace=plant Basic YTpi",
		`[{"name":"warm","replicas":1,"availableReplicas":1},{"name":"cold","replicas":1},{"name":"uncalled","availableReplicas":1}]`))
	dashboard := upstream(t, api("/under/api/functions plant", `{"warm":{"spec":{},"status":{"state":"ready"}},"cold":{"status":{"state":"scaledToZero"}}}`))
	for _, config := range []Config{
		{Kind: Nuclio, Namespace: "plant", Status: Status{URL: dashboard + "/under/"}, Auth: Auth{Token: "for calls"}},
		{Kind: OpenFaaS, Namespace: "plant", Status: Status{URL: gateway, Auth: Auth{User: "a", Password: "b"}}},
		{Kind: OpenFaaS, Namespace: "plant", Status: Status{URL: strings.Replace(gateway, "//", "//a:b@", 1)}},
		{Kind: Knative, Status: Status{URL: kubernetes.URL, Auth: Auth{Token: "t"}, TLS: TLS{CAFile: ca}}},
	} {
		got := reports(t, config, 1)[0]
		if !maps.Equal(got.Warm, map[string]bool{"warm": true, "cold": false}) || got.CPU != -1 || got.ValidFor != 6*time.Second || got.Err != nil {
			t.Errorf("%s: got %+v", config.Kind, got)
		}
	}
}

func TestLoadFromPrometheus(t *testing.T) {
	const series = `{"metric":{},"value":[1.5,"42.5"]}`
	for data, want := range map[string]string{
		`"vector","result":[` + series + `]`:                "42.5 <nil>",
		`"scalar","result":[1.5,"-0.01"]`:                   "0 <nil>",
		`"scalar","result":[1.5,"NaN"]`:                     "-1 load: the query does not give a finite number",
		`"vector","result":[]`:                              "-1 load: the query gives no series",
		`"vector","result":[` + series + `,` + series + `]`: "-1 load: the query gives 2 series",
		`"matrix","result":[]`:                              "-1 load: the query must give",
		`<html>`:                                            "-1 load: the answer is not",
		strings.Repeat(" ", maxSample):                      "-1 load: the answer is over 1 MiB",
	} {
		url := upstream(t, api("/api/v1/query?query=a+%2B+b", `{"status":"success","data":{"resultType":`+data+`}}`))
		got := reports(t, Config{Load: Load{Prometheus: url, Query: "a + b"}}, 1)[0]
		if !strings.HasPrefix(fmt.Sprint(got.CPU, got.Err), want) || got.Warm != nil {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}

func TestFailedPollsAreReported(t *testing.T) {
	redirect := upstream(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) })
	for url, cause := range map[string]string{
		refusing: "status: no answer", upstream(t, api("", "")): "401 Unauthorized; check its auth", redirect: "302 Found",
		upstream(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `"hush"`) }): "not a list",
	} {
		for _, kind := range []Kind{Nuclio, OpenFaaS, Knative} {
			got := reports(t, Config{Kind: kind, Status: Status{URL: url, Auth: Auth{Token: "hush"}}}, 1)[0]
			if testkit.WantError(t, got.Err, cause); got.Warm != nil || got.CPU != -1 || got.ValidFor != 0 || strings.Contains(got.Err.Error(), "hush") {
				t.Errorf("got %+v", got)
			}
		}
	}
}

func TestPollingGoesOnAfterAFailureAndBesideAHungServer(t *testing.T) {
	var polls atomic.Int64
	gateway := upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		if polls.Add(1) > 1 {
			fmt.Fprint(w, "[]")
		}
	})
	hung, _ := hanging(t)
	got := reports(t, Config{Kind: OpenFaaS, Status: Status{URL: gateway, Every: minEvery}, Load: Load{Prometheus: hung, Query: "up"}}, 2)
	if got[0].Err == nil || got[1].Err != nil || got[1].Warm == nil {
		t.Errorf("got %+v", got)
	}
}

func TestFailuresAreCountedAnewAfterAGoodPoll(t *testing.T) {
	var polls atomic.Int64
	gateway := upstream(t, func(w http.ResponseWriter, _ *http.Request) {
		if polls.Add(1) == 3 {
			fmt.Fprint(w, "[]")
		}
	})
	got := reports(t, Config{Kind: OpenFaaS, Status: Status{URL: gateway, Every: minEvery}}, 4)
	for i, want := range []int{1, 2, 0, 1} {
		if got[i].Failures != want {
			t.Errorf("poll %d: got %+v, want %d failures", i+1, got[i], want)
		}
	}
}

func TestWithNothingToPollWatchReturns(t *testing.T) {
	if got := reports(t, Config{Load: Load{Header: "X-Cpu"}}, 1); got != nil {
		t.Errorf("got %+v", got)
	}
}
