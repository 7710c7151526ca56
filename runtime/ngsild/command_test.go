package ngsild_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func TestACommandOnTheWire(t *testing.T) {
	at := time.Date(2026, 3, 4, 9, 0, 0, 1, time.FixedZone("CET", 3600))
	c := ngsild.Command{Machine: "urn:m", Name: "speed", Arguments: []string{"1e-7"}, ID: "a1", IssuedAt: at, Deadline: at.Add(time.Second)}
	e, err := c.Entity("alarm")
	got, _ := json.Marshal(e)
	const want = `{"id":"urn:m:alarm:command:speed","type":"Command","commandFor":{"type":"Relationship","object":"urn:m"},"speed":{"type":"Property","value":` +
		`{"id":"a1","arguments":["1e-7"],"issuedAt":"2026-03-04T08:00:00.000000001Z","deadline":"2026-03-04T08:00:01.000000001Z"}}}`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := c.Entity("night shift"); err == nil {
		t.Error("an issuer with a space was taken")
	}
}

func TestReadingCommands(t *testing.T) {
	const times = `"issuedAt":"2026-03-04T08:00:00Z","deadline":"2026-03-04T09:00:05+01:00"`
	for value, want := range map[string]string{
		`{"id":"a",` + times + `}`:                                                 `a [] <nil>`,
		`{"id":"a","arguments":"1.5",` + times + `}`:                               `a ["1.5"] <nil>`,
		`{"id":"a","arguments":["1",""],` + times + `}`:                            `a ["1" ""] <nil>`,
		`{"id":"a","arguments":1.5,` + times + `}`:                                 `a [] a command's arguments must be text`,
		`{"id":"a","arguments":["1",null],` + times + `}`:                          `a [] a command's arguments must be text`,
		`{"id":"a","arguments":"` + strings.Repeat("1", 5000) + `",` + times + `}`: `a [] a command's name and arguments have`,
		`{` + times + `}`: ` [] a command needs an id`,
		`{"id":"a","deadline":"2026-03-04T08:00:05Z"}`: `a [] a command needs issuedAt`,
		`{"id":"a","issuedAt":"2026-03-04T08:00:05Z"}`: `a [] a command needs issuedAt, and a deadline`,
		`{"id":"a","issuedAt":"2026-03-04 08:00"}`:     `a [] a command must look like`,
		`true`: ` [] a command must look like`,
	} {
		var e ngsild.Entity
		if err := json.Unmarshal([]byte(`{"id":"urn:c","type":"Command","commandFor":{"object":"urn:m"},"halt":{"value":`+value+`}}`), &e); err != nil {
			t.Fatal(err)
		}
		got := ""
		for c, err := range e.Commands() {
			got += fmt.Sprintf("%s %s %s %q %v", c.Machine, c.Name, c.ID, c.Arguments, err)
		}
		if !strings.HasPrefix(got, "urn:m halt "+want) {
			t.Errorf("%.80s:\ngot  %s\nwant %s", value, got, want)
		}
	}
}
