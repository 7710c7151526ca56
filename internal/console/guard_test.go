package console_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/console"
	"github.com/pipit-fn/pipit/internal/testkit"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

type idleLab struct{}

func (idleLab) Conditions() console.Conditions {
	return console.Conditions{Sensors: map[string]console.Condition{"heat": console.Healthy}}
}
func (idleLab) Set(console.Part, string, console.Condition) {}

// withLab makes the console that of pipit dev.
func (s *site) withLab() *site {
	s.console = must(console.New(s.config, console.Options{Proxy: s.proxy, Lab: idleLab{}}))
	s.t.Cleanup(s.console.Close)
	return s
}

func TestOnlyItsOwnNamesAndOriginAreAnswered(t *testing.T) {
	s := newSite(t)
	for want, cases := range map[int][][]string{
		http.StatusOK: {
			{"Host", "localhost:8090"}, {"Host", "[::1]:8090"}, {"Host", "192.0.2.7"}, {"Host", "Pipit.Example.:443"},
			{"Origin", "http://127.0.0.1:8090"}, {"Host", "pipit.example", "Origin", "https://pipit.example"}, {"Sec-Fetch-Site", "same-origin"},
		},
		http.StatusForbidden: {
			{"Host", "other.example:8090"}, {"Host", "other.example", "Origin", "http://other.example"}, {"Host", "127.0.0.1.other.example"},
			{"Host", "localhost.other.example"}, {"Host", "sub.pipit.example"}, {"Host", ""}, {"Host", "other.example", "X-Forwarded-Host", "localhost"},
			{"Origin", "http://other.example"}, {"Origin", "http://127.0.0.1:9999"}, {"Origin", "null"},
			{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"},
		},
	} {
		for _, header := range cases {
			for route, body := range map[string]string{"layout": "", "letters/replay": `{"all":true}`} {
				if got := s.call(route, body, header...); !strings.HasPrefix(got, fmt.Sprint(want)) {
					t.Errorf("%s with %q: got %s, want %d", route, header, got, want)
				}
			}
		}
	}
	if w := ask(s.console, "GET", "", nil, "Sec-Fetch-Site", "cross-site"); w.Code != http.StatusOK {
		t.Errorf("a link to the page got %d", w.Code)
	}
	if w := ask(s.console, "GET", "", nil, "Host", "other.example"); w.Code != http.StatusForbidden || !strings.Contains(w.Body.String(), "--console-host") {
		t.Errorf("the page under another name: %d %s", w.Code, w.Body)
	}
	_, err := console.New(s.config, console.Options{Hosts: []string{"https://pipit.example"}})
	testkit.WantError(t, err, "no scheme or port")
}

func TestEveryRouteNeedsTheTokenOrATicket(t *testing.T) {
	s := newSite(t).withLab()
	s.expect("session", `{"token":"a guess"}`, "401 ")
	var session struct{ Ticket string }
	if err := json.Unmarshal([]byte(s.expect("session", fmt.Sprintf(`{"token":%q}`, token), "200 ")[4:]), &session); err != nil {
		t.Fatal(err)
	}
	_, signature, _ := strings.Cut(session.Ticket, ".")
	later := time.Now().Add(100 * time.Hour).Unix()
	for _, route := range s.console.Routes() {
		for credential, admitted := range map[string]bool{
			token: true, session.Ticket: true, "": false, "a guess": false, fmt.Sprint(later, ".", signature): false,
			console.Ticket(token, time.Now().Unix()-1): false, console.Ticket("", later): false,
		} {
			w := ask(s.console, route[0], "api/"+route[1]+"?token="+url.QueryEscape(token), nil, "Authorization", "Bearer "+credential)
			if (w.Code != http.StatusUnauthorized) != admitted {
				t.Errorf("%s with %q: %d %s", route, credential, w.Code, w.Body)
			}
		}
	}
	testkit.Expect(t, "401 ", s.proxyURL+"/function/vent", "", "Authorization", "Bearer "+session.Ticket)

	s.config.Token = "a new token"
	if err := s.console.Reload(s.config); err != nil {
		t.Fatal(err)
	}
	if got := s.call("layout", "", "Authorization", "Bearer "+session.Ticket); !strings.HasPrefix(got, "401 ") {
		t.Errorf("a ticket outlasted its token: %s", got)
	}
}

func TestOnlyTheDevStackCanBeFaultedOrGivenRuns(t *testing.T) {
	s := newSite(t)
	s.expect("lab", `{"part":"provider","name":"hall","condition":"stopped"}`, "405 ")
	s.expect("runs?workflow=venting", "input", "405 ")
	s.withLab().expect("lab", `{"part":"sensor","name":"heat","condition":"failed"}`, "200 ")
	s.expect("lab", `{"part":"sensor","name":"heat","condition":"slow"}`, "400 ", "cannot be")
	s.expect("lab", `{"part":"sensor","name":"cold","condition":"failed"}`, "404 ", "no simulated sensor")
	s.expect("runs?workflow=venting&sample=other", " ", "400 ", "no sample")
	s.expect("runs?workflow=other", "input", "404 ")
}

func TestEachAnswerHasThePolicy(t *testing.T) {
	s := newSite(t)
	for path, mediaType := range map[string]string{"": "text/html", "app.js": "text/javascript", "api/layout": "application/json", "views": "application/json", "api/none": "application/json"} {
		h := ask(s.console, "GET", path, nil).Header()
		policy := h.Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none'") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") ||
			h.Get("X-Content-Type-Options") != "nosniff" || h.Get("Cache-Control") != "no-store" || !strings.HasPrefix(h.Get("Content-Type"), mediaType) {
			t.Errorf("%q: %v", path, h)
		}
	}
}

func TestNoRouteShowsASecret(t *testing.T) {
	s := newSite(t)
	basic := base64.StdEncoding.EncodeToString([]byte("pipit:" + providerPassword))
	quoted := strings.Join([]string{"it said:", token, redisPassword, providerPassword, providerKey, basic, "amqp://guest:strangers-password@queue"}, " ")
	const oven, stateKey = "urn:ngsi-ld:Oven:1", "pipit:v1:{vent//urn:ngsi-ld:Oven:1}:state"
	letter := s.bury(oven, quoted)
	run, _ := s.proxy.Execute(t.Context(), proxy.RunRequest{Workflow: "venting", Body: []byte("x")})
	s.redis.HSet(stateKey, "version", "1", "value", string(must(json.Marshal(map[string]string{quoted: quoted}))))
	s.raise(oven)
	s.expect("alarms", fmt.Sprintf(`{"action":"acknowledge","alarm":"%s:anomaly:alarm","note":%q}`, oven, quoted), "200 ")

	quoting := []string{"letters", "letter?id=" + letter.ID, "run?id=" + run.ID, "entity?id=" + oven, "state?key=" + url.QueryEscape(stateKey), "alarms"}
	check := func(route string) {
		got := s.call(route, "")
		for _, part := range []string{"site's", redisPassword, "provider-p", providerKey, basic, "strangers-password"} {
			if strings.Contains(got, part) {
				t.Errorf("%s shows %s: %s", route, part, got)
			}
		}
		if !json.Valid([]byte(got[4:])) {
			t.Errorf("%s is no longer JSON: %s", route, got)
		}
	}
	for _, route := range quoting {
		s.expect(route, "", "200 ", "it said: [hidden] [hidden] [hidden] [hidden] [hidden] amqp://[hidden]@queue")
		check(route)
	}
	for _, route := range s.console.Routes() {
		if route[0] == http.MethodGet {
			check(route[1])
		}
	}

	// Errors quote the addresses that could not be reached.
	s.config.Broker.URL = strings.Replace(s.config.Broker.URL, "://", "://"+providerKey+"@", 1)
	if err := s.console.Reload(s.config); err != nil {
		t.Fatal(err)
	}
	_ = s.stopStore()
	s.redis.Close()
	s.expect("types", "", "502 ", "calling the broker")
	s.expect("states", "", "502 ", "reading Redis")
	check("types")
	check("states")
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { return len(p), nil }

func TestRequestsAreBounded(t *testing.T) {
	s := newSite(t).withLab()
	s.expect("session", `{"token":"`+strings.Repeat("x", 20<<10)+`"}`, "413 ")
	s.expect("alarms", `{"note":"`+strings.Repeat("x", 20<<10)+`"}`, "413 ")
	if w := ask(s.console, "POST", "api/runs?workflow=venting", zeros{}); w.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("an endless image got %d %s", w.Code, w.Body)
	}

	var held sync.WaitGroup
	var bodies []io.Closer
	hold := func(route string) {
		r, w := io.Pipe()
		bodies = append(bodies, w)
		held.Go(func() { ask(s.console, "POST", "api/"+route, r) })
		_, _ = w.Write([]byte(" ")) // returns once the route is reading
	}
	hold("runs?workflow=venting")
	s.expect("runs?workflow=venting", "input", "429 ", "one image at a time")
	for range console.MaxRequests - 1 {
		hold("alarms")
	}
	s.expect("layout", "", "429 ")
	for _, body := range bodies {
		_ = body.Close()
	}
	held.Wait()
	s.expect("layout", "", "200 ")
}
