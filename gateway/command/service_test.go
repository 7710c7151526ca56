package command_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/gateway/command"
	"github.com/pipit-fn/pipit/internal/subscriber"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func TestOutcomes(t *testing.T) {
	p := newPlant(t).start()
	for _, c := range []struct {
		command string
		status  command.Result
		cause   string
	}{
		{"slow", command.Done, ""},
		{"speed 0.0000001", command.Done, ""}, // which a broker would round to 0
		{"halt", command.Done, ""},
		{"speed 101", command.Refused, `"101" is not a number from 0 to 100`},
		{"slow 99", command.Refused, "slow takes 0"},
		{"start", command.Refused, "it has slow, speed, halt"},
		{"speed 13", command.Failed, "BadOutOfRange"},
		{"typo", command.Failed, "Sped"},
	} {
		words := strings.Fields(c.command)
		p.expect(p.issue(words[0], words[1:]...), c.status, c.cause)
	}
	if o := p.expect(p.issue("echo", "0.000000001"), command.Done, ""); !slices.Equal(o.Outputs, []string{"1e-09"}) {
		t.Errorf("got the outputs %q", o.Outputs)
	}
	p.hasDone("0.5 1e-07 halt")
	p.log.Await(t, "the command typo would fail")
	if s := p.status(); !s.Connected || s.Outcomes[command.Done] != 5 || s.Outcomes[command.Refused] != 3 || s.Waiting != 0 {
		t.Errorf("got %+v", s)
	}
}

func TestAMalformedCommandIsRefused(t *testing.T) {
	p := newPlant(t).start()
	c := p.draft("speed")
	e := p.entity(c)
	e.Attributes["speed"] = ngsild.Attribute{Kind: ngsild.Property, Value: json.RawMessage(`{"id":"c1","arguments":5}`)}
	p.check(p.config.Broker.Replace(t.Context(), e))
	p.expect(c, command.Refused, "must be text")
	p.hasDone("")
}

func TestNotificationsAreChecked(t *testing.T) {
	p := newPlant(t).start()
	entity, _ := json.Marshal(p.entity(p.draft("halt")))
	url, body, secret := p.config.URL+command.NotifyPath, fmt.Sprintf(`{"subscriptionId":"urn:s","data":[5,%s]}`, entity), subscriber.Secret("sesame")
	for _, c := range []struct{ want, media, secret, tenant string }{
		{"401", "application/json", "sesame", "plant"},
		{"403", "application/json", secret, "trial"},
		{"403", "application/json", secret, ""},
		{"415", "text/plain", secret, "plant"},
	} {
		testkit.Expect(t, c.want, url, body, "Content-Type", c.media, subscriber.HeaderSecret, c.secret, "NGSILD-Tenant", c.tenant)
	}
	p.check(p.config.Broker.WithTenant("trial").Replace(t.Context(), p.entity(p.draft("slow"))))
	p.hasDone("")
	testkit.Expect(t, "200", url, body, "Content-Type", "application/ld+json; charset=utf-8", subscriber.HeaderSecret, secret, "NGSILD-Tenant", "plant")
	p.did.Await(t, "halt")
}

func TestACommandWithoutItsNotificationIsRead(t *testing.T) {
	p := newPlant(t)
	p.poll = 10 * time.Millisecond
	p.deaf.Store(true)
	p.expect(p.start().issue("halt"), command.Done, "")
	p.hasDone("halt")
}

func TestCommandsIssuedDuringARestartRunInOrder(t *testing.T) {
	p := newPlant(t).start()
	p.check(p.stop())
	p.issue("speed", "7")
	p.issue("slow")
	halt := p.issue("halt")
	p.start().expect(halt, command.Done, "")
	p.hasDone("7 0.5 halt")
}

func TestAMachineThatIsAwayIsWaitedForAndOthersAreNot(t *testing.T) {
	p, other := newPlant(t), newPLC(t)
	p.config.Machines = append(p.config.Machines, machineAt("urn:other", other.Addr().String()))
	p.start().hasDone("")
	p.power(false)
	p.queue(p.draft("speed", "1"))
	last := p.queue(p.draft("speed", "2"))
	c := p.draft("halt")
	c.Machine = "urn:other"
	p.expect(p.send(c), command.Done, "")
	if s := p.status(); s.Waiting != 2 {
		t.Errorf("got %+v", s)
	}
	p.power(true)
	p.expect(last, command.Done, "")
	p.power(true) // a connection that has just died costs no command
	p.expect(p.issue("halt"), command.Done, "")
	p.hasDone("1 2 halt")
}

func TestGatewaysShareABroker(t *testing.T) {
	p := newPlant(t).start()
	q := &plant{t: t, plc: newPLC(t), config: p.config, poll: 10 * time.Millisecond}
	q.config.Machines = []command.Machine{machineAt(press+":feeder", q.Addr().String())}
	q.config.URL = serve(t, func(w http.ResponseWriter, r *http.Request) { q.service.Load().Handler().ServeHTTP(w, r) })
	q.config.Data, q.config.Logger = t.TempDir(), q.log.Logger()
	c := q.start().draft("slow")
	c.Machine = press + ":feeder"
	q.expect(q.send(c), command.Done, "")
	p.expect(p.issue("halt"), command.Done, "")
	if p.hasDone("halt"); q.did.String() != "0.5 " || strings.Contains(p.log.String()+q.log.String(), "replaced") {
		t.Errorf("the other machine did %q\n%s", &q.did, &q.log)
	}
}

func TestAStopIsNeitherCrowdedOutNorHeldUp(t *testing.T) {
	p := newPlant(t).start()
	hang := p.queue(p.draft("hang"))
	p.did.Await(t, "hang")
	for range command.MaxWaiting - 1 {
		p.queue(p.draft("slow"))
	}
	p.expect(p.issue("speed", "9"), command.Refused, "32 commands are waiting")
	p.expect(p.issue("halt"), command.Done, "")
	p.expect(hang, command.Unknown, "may have run")
	p.hasDone("hang " + strings.Repeat("0.5 ", command.MaxWaiting-1) + "halt")
}

func TestTheLatestCommandsOutcomeStands(t *testing.T) {
	p := newPlant(t).start()
	p.power(false)
	p.queue(p.draft("speed", "1"))
	second := p.issue("speed", "500")
	p.expect(second, command.Refused, "")
	p.power(true)
	p.hasDone("1")
	p.expect(second, command.Refused, "")
}

func TestAnOutcomeWaitsForTheBrokerAcrossARestart(t *testing.T) {
	p := newPlant(t).start()
	p.mute.Store(true)
	p.issue("slow")
	halt := p.issue("halt")
	testkit.Await(t, "both to run", func() bool { return p.status().Unreported == 2 })
	p.check(p.stop())
	p.mute.Store(false)
	p.start().expect(halt, command.Done, "")
	p.hasDone("0.5 halt")
}
