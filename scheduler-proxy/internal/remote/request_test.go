package remote

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net/http"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/host"
)

func TestWhatReachesEachKind(t *testing.T) {
	base := upstream(t, func(w http.ResponseWriter, r *http.Request) {
		sent, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s %s%s %s %s", r.Method, r.Host, r.RequestURI, r.Header[nuclioTarget], sent)
	})
	host := strings.TrimPrefix(base, "http://")
	for _, c := range []struct {
		config     Config
		line, want string
	}{
		{Config{Kind: OpenFaaS, URL: base + "/"}, "POST f/x y/%2e/é?q=a%26b", "POST HOST/function/f/x%20y/%252e/%C3%A9?q=a%26b []"},
		{Config{Kind: OpenFaaS, URL: base, Namespace: "plant"}, "PUT f", "PUT HOST/function/f.plant []"},
		{Config{Kind: OpenFaaS, URL: base + "/a%2Fb"}, "PUT f/", "PUT HOST/a%2Fb/function/f/ []"},
		{Config{Kind: OpenFaaS, URL: base + "/fn/{function}"}, "GET f", "GET HOST/fn/f []"},
		{Config{Kind: Nuclio, URL: base}, "POST f?a", "POST HOST/?a [f]"},
		{Config{Kind: Knative, URL: base, Host: "{function}.default.example"}, "POST f/a", "POST f.default.example/a []"},
		{Config{Kind: Lambda, URLs: map[string]string{"f": base + "/own/"}}, "POST f/a", "POST HOST/own/a []"},
		{Config{Kind: OpenFaaS, URL: refusing, URLs: map[string]string{"f": base}}, "POST f", "POST HOST/ []"},
	} {
		got := body(t, open(t, c.config), request(t, c.line, "payload", nuclioTarget, "other"))
		if want := strings.Replace(c.want, "HOST", host, 1) + " payload"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAFunctionWithoutAURLIsNotServed(t *testing.T) {
	c := open(t, Config{Kind: Lambda, URLs: map[string]string{"f": refusing}})
	if !c.Serves("f") || c.Serves("g") {
		t.Errorf("f: %t, g: %t", c.Serves("f"), c.Serves("g"))
	}
	result, _ := call(c, request(t, "POST g", ""))
	wantFlags(t, result, "err failed notRun unfit")
}

func TestWhichHeadersGoOn(t *testing.T) {
	seen := make(chan http.Header, 1)
	url := upstream(t, func(_ http.ResponseWriter, r *http.Request) { seen <- r.Header })
	headers := []string{"Early", "x", "Link", "a", "connection", "early, Late", "Late", "x", "Link", "b", "x-api-KEY", "the caller's", "User-Agent", "kube-probe/1.30"}
	for name := range strings.FieldsSeq(`Authorization Proxy-Authorization COOKIE Host Content-Length Transfer-Encoding Expect Upgrade TE Trailer
		Keep-Alive Proxy-Connection X-Pipit-Timeout-Ms X-Nuclio-Function-Path X-Resource-Name X-Original-Uri x-amz-security-token
		Knative-Serving-Revision K-Network-Probe X-Envoy-Retry-On`) {
		headers = append(headers, name, "7")
	}
	body(t, open(t, Config{URL: url, Auth: Auth{Headers: map[string]string{"X-Api-Key": "ours"}}}), request(t, "POST f", "", headers...))
	got := <-seen
	if ms, _ := strconv.Atoi(got.Get(host.HeaderTimeout)); len(got[host.HeaderTimeout]) != 1 || ms < 1 || ms > 60_000 {
		t.Errorf("the timeout is %q", got[host.HeaderTimeout])
	}
	got.Del(host.HeaderTimeout)
	if diff := cmp.Diff(http.Header{"Link": {"a", "b"}, "X-Api-Key": {"ours"}, "Content-Length": {"0"}}, got); diff != "" {
		t.Error(diff)
	}
}

func authorization(w http.ResponseWriter, r *http.Request) {
	fmt.Fprint(w, r.Header["Authorization"], r.Header["X-Key"])
}

func TestCredentials(t *testing.T) {
	url, dir := upstream(t, authorization), t.TempDir()
	login := strings.Replace(url, "//", "//edge:p%40ss@", 1)
	testkit.Write(t, dir, "secret", "p@ss\n")
	file := filepath.Join(dir, "secret")
	r := request(t, "POST f", "", "Authorization", "Bearer the caller's") // one request, which no provider's login may stick to
	for _, c := range []struct {
		config Config
		want   string
	}{
		{Config{URL: login}, "[Basic ZWRnZTpwQHNz] []"},
		{Config{URL: url}, "[] []"},
		{Config{URL: login, URLs: map[string]string{"f": url}}, "[] []"},
		{Config{URL: url, Auth: Auth{User: "edge", PasswordFile: file}}, "[Basic ZWRnZTpwQHNz] []"},
		{Config{URL: url, Auth: Auth{Token: "t", HeaderFiles: map[string]string{"X-Key": file}}}, "[Bearer t] [p@ss]"},
		{Config{URL: url, Auth: Auth{Headers: map[string]string{"authorization": "Key k"}}}, "[Key k] []"},
		{Config{Kind: OpenFaaS, URL: url, Status: Status{URL: login}}, "[] []"},
	} {
		if got := body(t, open(t, c.config), r); got != c.want {
			t.Errorf("%+v: got %s, want %s", c.config, got, c.want)
		}
	}
}

func TestATokenRotates(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, "token", "first")
	c := open(t, Config{URL: upstream(t, authorization), Auth: Auth{TokenFile: filepath.Join(dir, "token")}})
	for _, step := range [][2]string{{"second\n", "second"}, {"", "second"}, {"a\r\nX-Key: b", "second"}, {"third", "third"}} {
		testkit.Write(t, dir, "token", step[0])
		c.auth.Reread()
		if got := body(t, c, request(t, "GET f", "")); got != "[Bearer "+step[1]+"] []" {
			t.Errorf("with %q in the file: got %s", step[0], got)
		}
	}
}

func TestBadRequestsGoNowhere(t *testing.T) {
	c := open(t, Config{URL: refusing})
	for _, bad := range [][4]string{
		{"", "GET"}, {"a/b", "GET"}, {"a@b", "GET"}, {"a.b", "GET"}, {"š", "GET"}, {"f", ""}, {"f", "GET /x"}, {"f", "TRACE"}, {"f", "CONNECT"},
		{"f", "GET", "x"}, {"f", "GET", "/.."}, {"f", "GET", "/a/./b"}, {"f", "GET", `/..\a`}, {"f", "GET", "/..;/a"}, {"f", "GET", "/a\r\n"},
		{"f", "GET", "/%2E%2e/a"}, {"f", "GET", "/..%2fa"}, {"f", "GET", "/..?"}, {"f", "GET", "", "a b"}, {"f", "GET", "", "a\n"}, {"f", "GET", "", "a#"},
	} {
		r := request(t, "GET f", "")
		if r.Reset(bad[0], []byte(bad[1]), []byte(bad[2]), []byte(bad[3])) == nil {
			t.Errorf("%q was accepted", bad)
		}
		result, _ := call(c, r)
		wantFlags(t, result, "err failed notRun unfit")
	}
	for _, bad := range [][2]string{{"", "a"}, {"A b", "a"}, {"A:", "a"}, {"A\r\nB", "a"}, {"A", "a\r\nB: b"}, {"A", "a\x00"}} {
		if request(t, "GET f/..a/b../...", "").AddHeader([]byte(bad[0]), []byte(bad[1])) == nil {
			t.Errorf("%q was accepted", bad)
		}
	}
}

// Whatever is accepted must be, to another parser, one request under the function's prefix.
func FuzzRequest(f *testing.F) {
	f.Add("POST", "/a b/%2e", "q=%zz", "Link", "<a>")
	f.Add("GET", "//", "", "Connection", "close")
	c := open(f, Config{Kind: OpenFaaS, URL: refusing})
	f.Fuzz(func(t *testing.T, method, further, query, name, value string) {
		r := new(Request)
		if r.Reset("f", []byte(method), []byte(further), []byte(query)) != nil || r.AddHeader([]byte(name), []byte(value)) != nil {
			return
		}
		head, _ := c.appendHead(nil, c.endpoints.others, r)
		wire := bufio.NewReader(bytes.NewReader(endHead(head, 0)))
		got, err := http.ReadRequest(wire)
		if err != nil {
			t.Fatalf("%v in %q", err, head)
		}
		if _, err := wire.Peek(1); err == nil || got.URL.Path != "/function/f"+further || got.URL.RawQuery != query ||
			!strings.HasPrefix(path.Clean(got.URL.Path)+"/", "/function/f/") {
			t.Errorf("sent %q", head)
		}
	})
}
