package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaserver"
)

const siteToken, sitePeriod = "secret", 20 * time.Millisecond

var siteMachines = []string{"urn:ngsi-ld:Counter:a", "urn:ngsi-ld:Counter:b"}

// site is a machine whose sensor counts, and a real process for each other part. Every connection crosses a link of its own.
type site struct {
	t       *testing.T
	data    string
	address map[string]string
	links   map[string]*testkit.Link
	parts   map[string]*part

	counter     atomic.Int64
	stopMachine func() error
}

type part struct {
	program   string
	args, env []string
	ownDisk   bool
	log       testkit.Buffer
	cmd       *exec.Cmd
	ended     <-chan struct{}
}

// newSite starts one, and waits for its first results. The part onSmallDisk, if any, keeps its data on a tmpfs.
func newSite(t *testing.T, redis, onSmallDisk string) *site {
	s := &site{t: t, data: t.TempDir(), address: map[string]string{}, links: map[string]*testkit.Link{}}
	for _, name := range []string{"machine", "redis", "broker", "function", "proxy", "bridge", "gateway"} {
		s.address[name] = testkit.FreeAddress(t)
	}
	gateway := "broker: {url: http://" + s.via("gateway", "broker") + "}\nmachines:\n"
	endpoint := s.via("gateway", "machine")
	for _, entity := range siteMachines {
		gateway += fmt.Sprintf("- {entity: '%s', type: Counter, endpoint: 'opc.tcp://%s', publishing: 20ms, sensors: [{node: 'ns=2;s=Counter', attribute: counter, sampling: %s}]}\n", entity, endpoint, sitePeriod)
	}
	host, port, _ := net.SplitHostPort(s.address["redis"])
	s.parts = map[string]*part{
		"redis":  {program: redis, args: []string{"--bind", host, "--port", port, "--save", "", "--dir", t.TempDir()}},
		"broker": {program: os.Args[0], env: []string{beBroker + "=" + s.address["broker"]}},
		"function": {program: os.Args[0], env: []string{
			beCounter + "=1", "PIPIT_LISTEN=" + s.address["function"],
			"PIPIT_BROKER_URL=http://" + s.via("function", "broker"), "PIPIT_STATE_REDIS=redis://" + s.via("function", "redis"),
		}},
		"proxy": s.service("proxy", fmt.Sprintf("providers: [{name: edge, kind: http, url: 'http://%s'}]\nfunctions: [{name: count, idempotent: true, timeout: 3s}]", s.via("proxy", "function"))),
		"bridge": s.service("bridge", fmt.Sprintf("broker: {url: 'http://%s'}\nproxy: {url: 'http://%s'}\nbridge: {url: 'http://%s', gateways: ['http://%s']}\ntriggers: [{name: count, type: Counter, function: count}]",
			s.via("bridge", "broker"), s.via("bridge", "proxy"), s.via("broker", "bridge"), s.via("bridge", "gateway"))),
		"gateway": s.service("gateway", gateway),
	}
	if p := s.parts[onSmallDisk]; p != nil {
		p.ownDisk, p.env = true, append(p.env, haveDisk+"="+s.data)
	}
	s.startMachine()
	for _, name := range []string{"redis", "broker", "function", "proxy", "bridge"} {
		s.start(name)
	}
	testkit.Await(t, "the subscription", func() bool { return strings.Contains(s.get("broker", "/ngsi-ld/v1/subscriptions"), "count") })
	s.start("gateway")
	s.catchUp("the start")
	return s
}

// via returns the address at which one part reaches another.
func (s *site) via(from, to string) string {
	link := testkit.NewLink(s.t, s.address[to])
	s.links[from+" to "+to] = link
	return link.Address
}

func (s *site) service(name, config string) *part {
	return &part{
		program: os.Args[0], env: []string{beMain + "=1", "PIPIT_TOKEN=" + siteToken},
		args: []string{name, "--listen", s.address[name], "--data", s.data, "--config", file(s.t, "pipit.yaml", config)},
	}
}

// startMachine is a PLC's start: it knows no session. The counter has gone on meanwhile.
func (s *site) startMachine() {
	var listener net.Listener
	testkit.Await(s.t, "the machine's port", func() bool { // a child that is being started may still hold the last listener
		listener, _ = net.Listen("tcp", s.address["machine"])
		return listener != nil
	})
	s.counter.Add(100)
	server := uaserver.New([]string{"Counter"})
	s.stopMachine = testkit.Run(s.t, func(ctx context.Context) error {
		served := make(chan error)
		go func() { served <- server.Serve(ctx, listener) }()
		for at := time.Now(); server.Scan(ctx, at, []float64{float64(s.counter.Add(1))}) == nil && ctx.Err() == nil; {
			at = at.Add(sitePeriod)
			backoff.Sleep(ctx, time.Until(at))
		}
		return <-served
	})
}

func (s *site) start(name string) {
	p := s.parts[name]
	p.cmd = exec.Command(p.program, p.args...)
	if p.cmd.Env = append(os.Environ(), p.env...); p.ownDisk {
		p.cmd.SysProcAttr = ownMounts()
	}
	p.ended = testkit.Start(s.t, p.cmd, &p.log)
	testkit.Await(s.t, "the port of the "+name, func() bool {
		conn, err := net.Dial("tcp", s.address[name])
		return err == nil && conn.Close() == nil
	})
}

func ownMounts() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}, GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
}

func (s *site) kill(name string) {
	if err := s.parts[name].cmd.Process.Signal(syscall.SIGKILL); err != nil {
		s.t.Fatalf("the %s had ended by itself: %v", name, err)
	}
	<-s.parts[name].ended
}

// pass lets the machine count for a time.
func (s *site) pass(d time.Duration) {
	for until := s.counter.Load() + int64(d/sitePeriod); s.counter.Load() < until; {
		time.Sleep(sitePeriod)
	}
}

func (s *site) get(name, path string) string {
	_, body, _ := strings.Cut(request(s.t, http.MethodGet, "http://"+s.address[name]+path, siteToken, ""), " ")
	return body
}

// tally returns the function's latest result for a machine, if the broker has one.
func (s *site) tally(machine string) tally {
	var result struct {
		Tally struct {
			Epochs, Holes, Faults json.RawMessage
			Next                  float64
		}
	}
	_ = json.Unmarshal([]byte(s.get("broker", "/ngsi-ld/v1/entities/"+machine+":count?options=keyValues")), &result)
	t := tally{Next: result.Tally.Next}
	readList(result.Tally.Epochs, &t.Epochs)
	readList(result.Tally.Holes, &t.Holes)
	readList(result.Tally.Faults, &t.Faults)
	return t
}

// readList reads one that the broker may have reduced to its only element.
func readList[T any](text json.RawMessage, list *[]T) {
	if json.Unmarshal(text, list) != nil && len(text) > 0 {
		_ = json.Unmarshal(slices.Concat([]byte("["), text, []byte("]")), list)
	}
}

// catchUp waits until the function has come as far as the machine is now, and wants no fault on the way.
func (s *site) catchUp(after string) {
	s.t.Helper()
	began, due := time.Now(), float64(s.counter.Load())
	for _, machine := range siteMachines {
		var t tally
		testkit.Await(s.t, "results after "+after, func() bool {
			time.Sleep(50 * time.Millisecond)
			t = s.tally(machine)
			return t.Next > due
		})
		if len(t.Faults) > 0 {
			s.t.Fatalf("after %s, %s has the faults %q", after, machine, t.Faults)
		}
	}
	s.t.Logf("%s: caught up in %s", after, time.Since(began).Round(10*time.Millisecond))
}

// want checks each machine's number of epochs and the causes of its holes, and that the bridge gave nothing up.
func (s *site) want(epochs int, holes ...string) {
	s.t.Helper()
	for _, machine := range siteMachines {
		if t := s.tally(machine); len(t.Epochs) != epochs || !slices.Equal(t.Holes, holes) {
			s.t.Errorf("%s has the epochs %v and the holes %q; want %d and %q", machine, t.Epochs, t.Holes, epochs, holes)
		}
	}
	if status := s.get("bridge", "/status"); !strings.Contains(status, `"letters":{"held":0,`) {
		s.t.Errorf("the bridge's status is %s", status)
	}
}

// cutSpool takes some bytes off the end of a stopped service's.
func (s *site) cutSpool(name string, bytes int64) {
	files, _ := filepath.Glob(filepath.Join(s.data, name, "spool", "*.log"))
	if len(files) == 0 {
		s.t.Fatalf("the %s has no spool", name)
	}
	info, err := os.Stat(slices.Max(files))
	if err == nil {
		err = os.Truncate(slices.Max(files), info.Size()-bytes)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}
