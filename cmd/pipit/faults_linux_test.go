package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func TestKillingAndCuttingEachPartLosesNoWindow(t *testing.T) {
	t.Parallel()
	redis := testkit.Program(t, "redis-server")
	var all sync.WaitGroup // they mostly wait, so each has a site, and all run at once
	run := func(name, onSmallDisk string, faults func(*site)) {
		all.Go(func() {
			t.Run(name, func(t *testing.T) {
				if onSmallDisk != "" {
					needOwnMounts(t)
				}
				faults(newSite(t, redis, onSmallDisk))
			})
		})
	}
	run("kills", "", killEachPart)
	run("a minute without the broker", "", takeTheBrokerAway)
	run("links to the gateway", "", failLinks("gateway to machine", "gateway to broker", "broker to bridge"))
	run("links of the bridge", "", failLinks("bridge to broker", "bridge to gateway", "bridge to proxy"))
	run("links of the function", "", failLinks("proxy to function", "function to redis", "function to broker"))
	run("spools cut short", "", cutSpoolsShort)
	run("the gateway's full disk", "gateway", fillDisk("gateway"))
	run("the bridge's full disk", "bridge", fillDisk("bridge"))
	all.Wait()
}

func killEachPart(s *site) {
	parts := []string{"gateway", "bridge", "proxy", "broker", "function"}
	for round := range 3 {
		for i, name := range parts {
			s.pass(time.Duration(round*len(parts)+i) * sitePeriod) // at another point in a window each time
			s.kill(name)
			s.pass(500 * time.Millisecond)
			s.start(name)
			s.catchUp("killing the " + name)
		}
	}
	for _, name := range parts {
		s.kill(name)
	}
	s.pass(time.Second)
	for _, name := range parts {
		s.start(name)
	}
	s.catchUp("killing them all")
	s.want(1)

	if err := s.stopMachine(); err != nil {
		s.t.Fatal(err)
	}
	s.startMachine()
	s.catchUp("the machine's restart")
	s.want(1, "the connection to the machine was lost")
	s.parts["gateway"].log.Await(s.t, "samples may be missing")
}

func takeTheBrokerAway(s *site) {
	s.kill("broker")
	s.pass(30 * time.Second)
	for _, name := range []string{"gateway", "bridge"} { // each with a backlog
		s.kill(name)
		s.start(name)
	}
	s.pass(30 * time.Second)
	s.start("broker")
	s.catchUp("the broker's return, without its subscriptions")
	s.want(1)
}

func failLinks(names ...string) func(*site) {
	return func(s *site) {
		for _, name := range names {
			link := s.links[name]
			for range 5 {
				s.pass(130 * time.Millisecond)
				link.Cut()
			}
			s.catchUp("cutting " + name)
			link.BlackHole()
			if name == "bridge to gateway" || name == "bridge to broker" { // which matter when the broker has forgotten
				s.kill("broker")
				s.start("broker")
			}
			s.pass(6 * time.Second) // past a notification's time, and a dead connection's
			link.Reroute()
			s.catchUp("a black hole from " + name)
		}
		s.want(1)
	}
}

func cutSpoolsShort(s *site) {
	// What the bridge loses, the gateway still has.
	s.kill("proxy")
	s.pass(3 * time.Second)
	s.kill("bridge")
	s.cutSpool("bridge", 3000)
	s.start("bridge")
	s.start("proxy")
	s.parts["bridge"].log.Await(s.t, "is cut short")
	s.catchUp("cutting the bridge's spool")
	s.want(1)

	s.kill("bridge")
	s.kill("broker")
	stored := func() (n uint64) {
		_, rest, _ := strings.Cut(s.get("gateway", "/status"), `"windows":`)
		_, _ = fmt.Sscanf(rest, "%d", &n)
		return n
	}
	s.pass(2 * time.Second)
	whole := stored()
	testkit.Await(s.t, "more windows than will be cut off", func() bool { s.pass(time.Second); return stored() > whole+15 })
	s.kill("gateway")
	s.cutSpool("gateway", 3000)
	for _, name := range []string{"gateway", "broker", "bridge"} {
		s.start(name)
	}
	s.parts["gateway"].log.Await(s.t, "is cut short")
	s.catchUp("cutting the gateway's spool")
	s.want(2, "the gateway's spool was damaged")
	if kept := s.tally(siteMachines[0]).Epochs[0].Seq; kept < whole {
		s.t.Errorf("%d windows arrived, and %d lay before the cut", kept, whole)
	}
}

func fillDisk(name string) func(*site) {
	return func(s *site) {
		s.kill("broker") // so that the gateway has something to keep
		if name == "bridge" {
			s.start("broker")
			s.kill("proxy")
		}
		s.pass(2 * time.Second)
		filler := fmt.Sprintf("/proc/%d/root%s/filler", s.parts[name].cmd.Process.Pid, s.data)
		testkit.Await(s.t, "a full disk in the status", func() bool {
			fill(s.t, filler)
			s.pass(200 * time.Millisecond)
			return strings.Contains(s.get(name, "/status"), "no space left on device")
		})
		s.parts[name].log.Await(s.t, "no space left on device")
		s.pass(3 * time.Second)
		if err := os.Remove(filler); err != nil {
			s.t.Fatal(err)
		}
		s.start(map[string]string{"gateway": "broker", "bridge": "proxy"}[name])
		s.catchUp("a full disk")
		s.want(1)
	}
}

// fill appends to a file until its disk is full.
func fill(t *testing.T, path string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	for written := 0; err == nil && written < 16<<20; written += 4096 {
		_, err = file.Write(make([]byte, 4096))
	}
	if _ = file.Close(); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("the disk is not full: %v", err)
	}
}

func needOwnMounts(t *testing.T) {
	try := exec.Command(os.Args[0], "version")
	try.Env, try.SysProcAttr = append(os.Environ(), beMain+"=1", haveDisk+"="+t.TempDir()), ownMounts()
	if out, err := try.CombinedOutput(); err != nil {
		t.Skipf("this machine lets no process mount a disk of its own: %v %s", err, out)
	}
}

func TestATallyNoticesEachFault(t *testing.T) {
	window := func(seq uint64, gap string, values ...float64) ngsild.Window {
		w := ngsild.Window{Stamp: ngsild.Stamp{Epoch: "e", Seq: seq}, Gap: gap}
		for _, value := range values {
			w.Samples = append(w.Samples, ngsild.Sample{Value: value})
		}
		return w
	}
	for want, second := range map[string]ngsild.Window{
		"[] []":                                window(2, "", 3),
		"[lost] []":                            window(2, "lost", 9),
		"[] [window 3 follows 1]":              window(3, "", 3),
		"[] [window 1 follows 1]":              window(1, ""),
		"[] [window 2 has 9 where 3 is due]":   window(2, "", 9),
		"[] [window 2 has 1.5 where 3 is due]": window(2, "lost", 1.5),
	} {
		var got tally
		got.add(window(1, "", 1, 2))
		if got.add(second); fmt.Sprint(got.Holes, got.Faults) != want {
			t.Errorf("got %+v, want %s", got, want)
		}
	}
}
