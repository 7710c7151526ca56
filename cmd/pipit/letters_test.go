package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestDeadLettersAreListedShownReplayedAndDeleted(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	var taken testkit.Buffer
	function := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if mended.Load() {
			_, _ = io.WriteString(&taken, req.Header.Get("X-Pipit-Entity")+" ")
		} else {
			http.Error(w, "no \x1b[31mgauge", http.StatusUnprocessableEntity)
		}
	}))
	t.Cleanup(function.Close)
	orion := httptest.NewServer(broker.New(broker.Options{}))
	t.Cleanup(orion.Close)
	config := file(t, "pipit.yaml", `
token: secret
broker: {url: "`+orion.URL+`"}
proxy: {url: "`+function.URL+`"}
triggers: [{name: watch, type: Pump, function: judge, backfill: true}]
`)
	request(t, "POST", orion.URL+"/ngsi-ld/v1/entityOperations/upsert", "",
		`[{"id":"urn:a","type":"Pump","flow":7},{"id":"urn:b","type":"Pump","flow":7},{"id":"urn:c","type":"Pump","flow":7}]`)
	url := "http://" + start(t, "bridge", "--listen", "127.0.0.1:0", "--config", config, "--data", t.TempDir()).address("starting the bridge")

	expect := func(status int, want string, args ...string) string {
		t.Helper()
		c := start(t, append([]string{"letters", args[0], "--config", config, "--url", url}, args[1:]...)...).wait(status)
		if !strings.Contains(c.stdout.String()+c.stderr.String(), want) {
			t.Errorf("%q printed %s%s; want %s", args, &c.stdout, &c.stderr, want)
		}
		return c.stdout.String()
	}
	var letters []bridge.Letter
	testkit.Await(t, "the dead letters", func() bool {
		return json.Unmarshal([]byte(expect(0, "[", "list", "--json")), &letters) == nil && len(letters) == 3
	})
	expect(0, `"status 422: no \x1b[31mgauge"`, "list")
	expect(0, "there are no dead letters", "list", "--trigger", "other")
	expect(0, `"value": 7`, "show", letters[0].ID)

	expect(1, "give either a dead letter's id", "delete")
	expect(1, "give either a dead letter's id", "delete", "")
	expect(1, "give either a dead letter's id", "delete", letters[0].ID, "--all")
	expect(1, "--trigger is empty", "delete", "--all", "--trigger", "")
	expect(1, `no dead letter has the id "a/b"`, "replay", "a/b")
	expect(1, `no events wait for a removed trigger named "watch"`, "discard", "watch")
	expect(1, "the bridge needs its token", "list", "--config", file(t, "pipit.yaml", ""))
	expect(1, "but not as a bridge does", "list", "--url", function.URL)
	expect(1, "must look like http://", "list", "--url", "bridge")

	mended.Store(true)
	expect(0, "1 deleted", "delete", letters[1].ID)
	expect(0, "1 queued again", "replay", letters[2].ID)
	taken.Await(t, letters[2].Entity+" ")
	expect(0, `"count"`, "replay", "--trigger", "watch", "--json")
	taken.Await(t, letters[2].Entity+" "+letters[0].Entity+" ")
	expect(0, "0 deleted", "delete", "--all")
}
