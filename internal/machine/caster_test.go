package machine_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/machine"
)

func TestTheCasterObeysAndThenRunsOn(t *testing.T) {
	m, row, fault := machine.Caster(1), 0, ""
	var story []string
	for scan := range m.Scans {
		elapsed := m.Period * time.Duration(row)
		tell := func(what any) { story = append(story, fmt.Sprint(elapsed.Round(time.Second/2), " ", what)) }
		if row++; scan.Fault != fault {
			fault = scan.Fault
			tell("fault " + strings.Split(fault, " ")[0])
		}
		if scan.News != "" {
			tell(scan.News)
		}
		switch elapsed {
		case 17 * time.Second, 22 * time.Second, 28 * time.Second:
			tell(m.Drive.SetSpeed(1))
		case 20 * time.Second:
			m.Drive.Halt()
		case 19 * time.Second, 23 * time.Second, 27 * time.Second:
			tell(fmt.Sprintf("speed %.0f", scan.Values[0]))
		}
		if elapsed == 73*time.Second {
			break
		}
	}
	const want = "2.5s fault blocked; 5.5s fault ; 12.5s fault overheated; 17s <nil>; 17s goes to speed 1 of 2; 19s speed 1; " +
		"20s fault ; 20s halts, for 5s; 22s the machine is halted; 23s speed 0; 25s restarts; 27s speed 2; " +
		"28s <nil>; 28s goes to speed 1 of 2; 40s returns to full speed; 42.5s fault sticking; 45.5s fault ; " +
		"1m2.5s fault blocked; 1m5.5s fault ; 1m12.5s fault overheated"
	if got := strings.Join(story, "; "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}
