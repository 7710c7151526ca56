package remote

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
)

// obedient answers with the status and the headers in the query, and the request's body.
func obedient(w http.ResponseWriter, r *http.Request) {
	for name, values := range r.URL.Query() {
		w.Header().Set(name, values[0])
	}
	status, _ := strconv.Atoi(r.URL.Query().Get("status"))
	w.WriteHeader(status)
	fmt.Fprint(w, r.PostFormValue("body"))
}

func ask(t *testing.T, c *Client, answer, text string) Result {
	result, _ := call(c, request(t, "POST f?status="+strings.ReplaceAll(answer, " ", "&"), "body="+text, "Content-Type", "application/x-www-form-urlencoded"))
	return result
}

func TestStatuses(t *testing.T) {
	url := upstream(t, obedient)
	const ours, internal, aws = " X-Pipit-Instance=i", " X-OpenFaaS-Internal=", " x-amzn-ErrorType=Exception"
	for _, c := range []struct {
		kind               Kind
		answer, body, want string
	}{
		{HTTP, "200", "", ""},
		{HTTP, "200 X-Pipit-Cold=true X-Pipit-Not-Run=true", "", ""},
		{HTTP, "302 Location=/elsewhere", "", ""},
		{HTTP, "200 X-Pipit-Cold=false" + ours, "", "ours"},
		{HTTP, "200 X-Pipit-Cold=true X-Pipit-Replayed=true" + ours, "", "ours cold replayed"},
		{HTTP, "408" + ours, "", "ours"},
		{HTTP, "429" + ours, "", "ours"},
		{HTTP, "503 X-Pipit-Not-Run=true" + ours, "", "failed ours"},
		{HTTP, "404", "", ""},
		{HTTP, "413", "", ""},
		{HTTP, "408", "", "failed"},
		{HTTP, "429", "", "failed notRun busy"},
		{HTTP, "503", "", "failed"},
		{HTTP, "503", "pending request queue full\n", "failed"},
		{HTTP, "503 X-Pipit-Not-Run=true", "", "failed notRun"},
		{HTTP, "429 X-Pipit-Not-Run=true", "", "failed notRun busy"},

		{Nuclio, "503", "", "failed notRun busy"},
		{Nuclio, "503" + ours, "", "failed ours"},
		{Nuclio, "503", "the handler's", "failed"},
		{Nuclio, "503", `{"error":"Server not ready","status":"stopped"}`, "failed notRun"},
		{Nuclio, "408", "", "failed"},
		{Nuclio, "504", "", "failed"},
		{Nuclio, "400", "", ""},

		{OpenFaaS, "429", "", "failed notRun busy"},
		{OpenFaaS, "429" + internal + "faas-middleware", "", "failed notRun busy"},
		{OpenFaaS, "401" + internal + "faas-middleware", "", "failed notRun"},
		{OpenFaaS, "429 X-Duration-Seconds=0.1", "", ""},
		{OpenFaaS, "429 X-Duration-Seconds=0.1 X-Pipit-Not-Run=true", "", "failed notRun busy"},
		{OpenFaaS, "503" + internal + "proxy", "", "failed notRun"},
		{OpenFaaS, "500" + internal + "proxy", "", "failed"},
		{OpenFaaS, "400" + internal + "proxy", "", "failed"},
		{OpenFaaS, "504" + internal + "of-watchdog", "", "failed"},
		{OpenFaaS, "503", "", "failed"},
		{OpenFaaS, "502", "", "failed"},
		{OpenFaaS, "404", "error finding function f.openfaas-fn", "failed notRun"},
		{OpenFaaS, "404 X-Start-Time=1", "error finding function f.openfaas-fn", ""},

		{Knative, "503", "pending request queue full\n", "failed notRun busy"},
		{Knative, "503", "context deadline exceeded\n", "failed"},
		{Knative, "502", "", "failed"},
		{Knative, "504", "", "failed"},
		{Knative, "404", "", ""},

		{Lambda, "429" + aws, "", "failed notRun busy"},
		{Lambda, "403" + aws, "", "failed notRun"},
		{Lambda, "413" + aws, "", "failed notRun unfit"},
		{Lambda, "400" + aws, "", ""},
		{Lambda, "502" + aws, "", "failed"},
		{Lambda, "502", "", "failed"},
		{Lambda, "429", "", ""},
		{Lambda, "403", "", ""},
	} {
		got := ask(t, open(t, Config{Kind: c.kind, URL: url}), c.answer, c.body)
		if flags(got) != c.want || got.CPU != -1 {
			t.Errorf("%s %s %q: got %+v, want %q", c.kind, c.answer, c.body, got, c.want)
		}
	}
}

func TestAnEmpty200FailsOnlyFromAGatewayThatStampsWhatItRelays(t *testing.T) {
	c := open(t, Config{Kind: OpenFaaS, URL: upstream(t, obedient)})
	wantFlags(t, ask(t, c, "200", ""), "")
	wantFlags(t, ask(t, c, "200 X-Start-Time=1 X-Call-Id=a", ""), "")
	wantFlags(t, ask(t, c, "200", ""), "err failed notRun")
	wantFlags(t, ask(t, c, "200", "text"), "")
	wantFlags(t, ask(t, c, "200 X-Duration-Seconds=1", ""), "")
	wantFlags(t, ask(t, c, "200 X-Pipit-Instance=i", ""), "ours")
}

func TestTheAnswerToHeadIsNotTakenForEmpty(t *testing.T) {
	result, _ := call(open(t, Config{Kind: Nuclio, URL: upstream(t, obedient)}), request(t, "HEAD f?status=503&Content-Length=9", ""))
	wantFlags(t, result, "failed")
}

func TestLambdaIsNotSentTooLargeABody(t *testing.T) {
	result, _ := call(open(t, Config{Kind: Lambda, URL: refusing}), request(t, "POST f", strings.Repeat("x", maxLambdaBody+1)))
	wantFlags(t, result, "err failed notRun unfit")
}

func TestLoadFromAHeader(t *testing.T) {
	c := open(t, Config{URL: upstream(t, obedient), Load: Load{Header: "x-cpu"}})
	for text, want := range map[string]float64{"37.5": 37.5, "0": 0, "80%25": 80, "130": 100, "": -1, "high": -1, "NaN": -1, "Inf": -1} {
		if got := ask(t, c, "200 X-Cpu="+text, "").CPU; got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}
