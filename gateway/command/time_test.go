package command_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/gateway/command"
)

func TestDeadlines(t *testing.T) {
	p := newPlant(t).start()
	p.skew.Store(int64(2 * time.Hour)) // so that the journal reaches back
	for _, c := range []struct {
		about            string
		issued, deadline time.Duration
		status           command.Result
		cause            string
	}{
		{"replayed from a spool", -time.Minute, -55 * time.Second, command.Expired, "reached the gateway too late"},
		{"a far-off deadline", -11 * time.Minute, 1000 * time.Hour, command.Expired, "its deadline was 1m"},
		{"issued in the future", time.Minute, 2 * time.Minute, command.Refused, "in the future"},
		{"a clock that is a little ahead", 200 * time.Millisecond, long, command.Done, ""},
	} {
		halt := p.draft("halt")
		halt.IssuedAt, halt.Deadline = halt.IssuedAt.Add(c.issued), halt.IssuedAt.Add(c.deadline)
		if o := p.expect(p.send(halt), c.status, c.cause); o.Status == command.Done && o.At.Before(halt.IssuedAt) {
			t.Errorf("%s: it ran before it was issued", c.about)
		}
	}
	early := p.draft("speed", "5")
	early.IssuedAt = early.IssuedAt.Add(time.Minute)
	p.expect(p.send(early), command.Refused, "in the future")
	p.skew.Add(int64(time.Minute)) // its time has come, but it has had its answer
	p.send(early)
	p.hasDone("halt")
}

func TestACommandExpiresWhileTheMachineIsAway(t *testing.T) {
	p := newPlant(t).start()
	p.power(false)
	start, halt := p.queue(p.draft("speed", "9")), p.draft("halt")
	halt.Deadline = halt.IssuedAt.Add(time.Minute)
	p.queue(halt)
	p.skew.Store(int64(time.Minute))
	p.expect(halt, command.Expired, "the machine could not be reached")
	p.power(true)
	p.expect(start, command.Refused, "superseded") // though it has time left
	p.hasDone("")
}

func TestAStopDoesNotExpireBehindOlderCommands(t *testing.T) {
	p := newPlant(t).start()
	p.power(false)
	older, halt := p.queue(p.draft("speed", "9")), p.draft("halt")
	halt.Deadline = halt.IssuedAt.Add(long / 2)
	p.queue(halt)
	newer := p.queue(p.draft("slow"))
	p.skew.Store(int64(long / 4))
	p.expect(older, command.Refused, "superseded")
	p.power(true)
	p.expect(newer, command.Done, "")
	p.hasDone("halt 0.5")
}

func TestAnOlderCommandDoesNotUndoANewerOne(t *testing.T) {
	p := newPlant(t).start()
	olderHalt, slow, speed, halt := p.draft("halt"), p.draft("slow"), p.draft("speed", "9"), p.draft("halt")
	speed.IssuedAt = halt.IssuedAt // as when one event gives both
	p.expect(p.send(halt), command.Done, "")
	p.expect(p.send(slow), command.Refused, "superseded")
	p.check(p.stop())
	p.start().expect(p.send(speed), command.Refused, "superseded")
	p.expect(p.send(olderHalt), command.Done, "")

	p.power(false)
	slow = p.draft("slow")
	p.queue(p.draft("halt"))
	p.expect(p.send(slow), command.Refused, "superseded")
	p.power(true)
	p.hasDone("halt halt halt")
}

func TestAClockSetBackRevivesNoCommand(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart ", restart), func(t *testing.T) {
			p := newPlant(t).start()
			delayed := p.draft("halt")
			p.skew.Store(int64(time.Hour))
			p.hasDone("")
			if restart {
				p.check(p.stop())
			}
			if p.skew.Store(0); restart {
				p.start()
			}
			p.expect(p.send(delayed), command.Refused, "clock has been set back")
			p.skew.Store(int64(2 * time.Hour))
			p.hasDone("")
		})
	}
}
