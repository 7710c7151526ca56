package command_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/gateway/command"
	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/internal/subscriber"
	"github.com/pipit-fn/pipit/internal/testkit"
)

// beGateway makes the test binary serve commands until it is killed. It holds the broker's URL, the machine's address and the folder.
const beGateway = "PIPIT_TEST_BE_GATEWAY"

func TestMain(m *testing.M) {
	if at := strings.SplitN(os.Getenv(beGateway), " ", 3); len(at) == 3 {
		s, err := command.New(command.Config{Broker: client(at[0]), Machines: []command.Machine{machineAt(press, at[1])}, Data: at[2]})
		if err == nil {
			err = s.Open()
		}
		if err == nil {
			err = s.Run(context.Background())
		}
		panic(err)
	}
	os.Exit(m.Run())
}

func TestARepeatIsNotRun(t *testing.T) {
	p := newPlant(t).start()
	first, halt := p.issue("speed", "1"), p.issue("halt")
	p.expect(first, command.Done, "")
	p.expect(p.issue("speed", "2"), command.Done, "")
	for range 2 {
		p.send(first)
		p.send(halt)
		halt.IssuedAt = p.now() // an issuer's mistake does not make it new
		p.send(halt)
		p.hasDone("1 halt 2")
		p.check(p.stop())
		p.start()
	}
	p.expect(halt, command.Done, "")
}

func TestACommandInFlightIsNotSentAgain(t *testing.T) {
	t.Run("when the connection is cut", func(t *testing.T) {
		p := newPlant(t).start()
		c := p.issue("hang")
		p.did.Await(t, "hang")
		p.power(true)
		p.expect(c, command.Unknown, "may have run")
		p.send(c)
		p.hasDone("hang")
	})
	t.Run("after SIGKILL", func(t *testing.T) {
		p := newPlant(t)
		gateway := exec.CommandContext(t.Context(), os.Args[0])
		gateway.Env, gateway.Stderr = append(os.Environ(), fmt.Sprint(beGateway, "=", p.brokerURL, " ", p.Addr(), " ", p.config.Data)), &p.log
		p.check(gateway.Start())
		p.log.Await(t, "only polled for")
		c := p.issue("hang")
		p.did.Await(t, "hang")
		p.check(gateway.Process.Kill())
		_ = gateway.Wait() // it says that it was killed
		halt := p.issue("halt")
		p.start().expect(c, command.Unknown, "the gateway stopped")
		p.expect(halt, command.Done, "")
		p.send(c)
		p.hasDone("hang halt")
	})
}

// rewrite changes each of the journal's larger files.
func (p *plant) rewrite(change func([]byte) []byte) {
	files, _ := filepath.Glob(filepath.Join(p.config.Data, "*"))
	for _, file := range files {
		if data, err := os.ReadFile(file); err == nil && strings.Contains(string(data), press) {
			p.check(os.WriteFile(file, change(data), 0o600))
		}
	}
}

func TestWithoutItsJournalTheGatewayRunsNoOlderCommand(t *testing.T) {
	for name, harm := range map[string]func(*plant){
		"lost":      func(p *plant) { p.check(os.RemoveAll(p.config.Data)) },
		"cut short": func(p *plant) { p.rewrite(func(data []byte) []byte { return data[:len(data)/3] }) },
		"damaged": func(p *plant) {
			p.rewrite(func(data []byte) []byte { clear(data[len(data)/4 : len(data)-10]); return data })
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPlant(t).start()
			slow := p.issue("slow")
			p.expect(slow, command.Done, "")
			p.mute.Store(true)
			halt := p.issue("halt")
			p.did.Await(t, "halt")
			p.check(p.stop())
			harm(p)
			p.mute.Store(false)
			p.start().expect(halt, command.Unknown, "")
			p.send(halt)
			p.send(slow)
			p.hasDone("0.5 halt")
			p.expect(slow, command.Done, "")
		})
	}
}

func TestAJournalPutBackFromACopyRepeatsNothing(t *testing.T) {
	p, backup := newPlant(t).start(), filepath.Join(t.TempDir(), "copy")
	p.check(p.stop())
	p.check(os.CopyFS(backup, os.DirFS(p.config.Data)))
	halt := p.start().issue("halt")
	p.expect(halt, command.Done, "")
	p.check(p.stop())
	p.config.Data = backup
	p.start().send(halt)
	p.hasDone("halt")
}

func TestAJournalOfAnotherVersionIsLeftAlone(t *testing.T) {
	p := newPlant(t)
	s, err := spool.Open(p.config.Data, spool.Options{})
	p.check(err)
	p.check(s.Append(spool.Entry{Stream: "plant " + press, State: []byte(`{"version":2,"floor":[]}`)}))
	p.check(s.Close())
	for range 2 {
		service, err := command.New(p.config)
		p.check(err)
		testkit.WantError(t, service.Open(), "format version 2")
	}
}

func TestNothingIsSentUnlessTheJournalHasIt(t *testing.T) {
	p := newPlant(t).start()
	p.check(p.service.Load().Close())
	if p.expect(p.issue("halt"), command.Refused, "cannot write its journal"); p.did.String() != "" {
		t.Errorf("the machine did %q", &p.did)
	}
}

func TestAForgottenCommandIsNotRunAgain(t *testing.T) {
	p := newPlant(t).start()
	first := p.issue("halt")
	p.expect(first, command.Done, "")
	p.expect(p.issue("halt"), command.Done, "")
	p.mute.Store(true) // or each would cost a write
	flood := p.entity(p.draft("junk"))
	for i := range command.Remembered {
		flood.Attributes[fmt.Sprint("junk", i)] = flood.Attributes["junk"]
	}
	entity, err := flood.MarshalJSON()
	p.check(err)
	testkit.Expect(t, "200", p.config.URL+command.NotifyPath, fmt.Sprintf(`{"subscriptionId":"urn:s","data":[%s]}`, entity),
		"Content-Type", "application/json", subscriber.HeaderSecret, subscriber.Secret("sesame"), "NGSILD-Tenant", "plant")
	p.send(first)
	testkit.Await(t, "the old command", func() bool { return p.status().Outcomes[command.Unknown] == 1 })
	if s := p.status(); p.did.String() != "halt halt " || s.Unreported > command.Remembered {
		t.Errorf("the machine did %q, with %+v", &p.did, s)
	}
}
