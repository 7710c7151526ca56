package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/dev"
)

// outcomes lists a run's commands.
func outcomes(s dev.Summary) string {
	var all []string
	for _, c := range s.Commands {
		all = append(all, fmt.Sprint(c.Name, " ", c.Status))
	}
	return strings.Join(all, ", ")
}

func TestAnOperatorCommandsTheCaster(t *testing.T) {
	t.Parallel()
	stack := startDev(t, "--config", file(t, "pipit.yaml", "functions: [{name: alarm, settings: {escalate: never}}]"))
	url := "http://" + stack.address("Pipit is at")
	stack.stderr.Await(t, "window 1 ")
	for _, c := range []struct {
		command string
		status  int
		want    string
	}{
		{"speed 1.5", 0, "speed: done"},
		{"speed 2.5", 1, `speed: refused: "2.5" is not a number from 0.5 to 2`},
		{"melt", 1, "melt: refused"},
		{"halt --json", 0, `"status":"done"`},
	} {
		issued := start(t, append([]string{"command", "--url", url, "--within", "10s", "urn:ngsi-ld:Machine:caster-1"}, strings.Fields(c.command)...)...).wait(c.status)
		if got := issued.stdout.String() + issued.stderr.String(); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", c.command, got, c.want)
		}
	}
	stack.stderr.Await(t, "caster-1  halts")
	_ = stack.interrupt()
	if got := outcomes(stack.wait(0).summary()); got != "speed done, speed refused, melt refused, halt done" {
		t.Errorf("got %s", got)
	}
	start(t, "command", "--url", url, "urn:ngsi-ld:Machine:caster-1", "halt").wait(1).stderr.Await(t, "nothing was issued")
}
