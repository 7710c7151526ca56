package command_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/gateway/command"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/internal/uaserver"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	press = "urn:ngsi-ld:Machine:press(1)"
	// long is a life that no test outlasts.
	long = 10 * time.Minute
)

var specs = []command.Spec{
	{Name: "slow", Node: uaserver.NodeID("Speed"), Argument: command.Argument{Value: new("0.5")}, Life: long},
	{Name: "speed", Node: uaserver.NodeID("Speed"), Argument: command.Argument{Min: new(0.0), Max: new(100.0)}, Life: long},
	{Name: "halt", Object: uaserver.NodeID("Machine"), Method: uaserver.NodeID("Halt"), Life: long, Stops: true},
	{Name: "hang", Object: uaserver.NodeID("Machine"), Method: uaserver.NodeID("Hang"), Life: long},
	{Name: "echo", Object: uaserver.NodeID("Machine"), Method: uaserver.NodeID("Echo"), Arguments: []command.Argument{{Allowed: []string{"1e-9", "2"}}}},
	{Name: "typo", Node: uaserver.NodeID("Sped"), Argument: command.Argument{Value: new("1")}},
}

// plc is a machine that notes what it is made to do, and can be switched off.
type plc struct {
	net.Listener
	did testkit.Buffer

	mu    sync.Mutex
	off   bool
	conns []net.Conn
}

func newPLC(t *testing.T) *plc {
	p, server := &plc{Listener: testkit.Listen(t)}, uaserver.New(nil)
	server.OnWrite("Speed", func(value float64) error {
		if value == 13 {
			return errors.New("interlocked")
		}
		fmt.Fprintf(&p.did, "%v ", value)
		return nil
	})
	server.OnCall("Halt", 0, func([]float64) ([]float64, error) { fmt.Fprint(&p.did, "halt "); return nil, nil })
	server.OnCall("Hang", 0, func([]float64) ([]float64, error) { fmt.Fprint(&p.did, "hang "); <-t.Context().Done(); return nil, nil })
	server.OnCall("Echo", 1, func(args []float64) ([]float64, error) { return args, nil })
	testkit.Run(t, func(ctx context.Context) error { return server.Serve(ctx, p) })
	return p
}

func (p *plc) Accept() (net.Conn, error) {
	conn, err := p.Listener.Accept()
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil && p.off {
		_ = conn.Close()
	} else if err == nil {
		p.conns = append(p.conns, conn)
	}
	return conn, err
}

// power cuts every connection, and takes new ones only if it is on.
func (p *plc) power(on bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, conn := range p.conns {
		_ = conn.Close()
	}
	p.off, p.conns = !on, nil
}

func machineAt(entity, address string) command.Machine {
	return command.Machine{Entity: entity, Server: uaclient.Server{Endpoint: "opc.tcp://" + address}, Commands: specs}
}

// plant is a machine, a broker and a gateway's commands, which a test can stop and start.
type plant struct {
	t *testing.T
	*plc
	config    command.Config
	brokerURL string
	log       testkit.Buffer
	// poll is 0 if only notifications are to bring commands.
	poll time.Duration
	// skew moves the clock of the gateway and the issuer.
	skew atomic.Int64
	// deaf drops notifications, and mute fails the writes of outcomes.
	deaf, mute atomic.Bool

	service atomic.Pointer[command.Service]
	stop    func() error
	issued  int
}

func newPlant(t *testing.T) *plant {
	t.Parallel()
	p, embedded := &plant{t: t, plc: newPLC(t)}, broker.New(broker.Options{})
	p.brokerURL = serve(t, func(w http.ResponseWriter, r *http.Request) {
		if p.mute.Load() && r.URL.Query().Get("options") == "update" {
			w.WriteHeader(http.StatusServiceUnavailable)
		} else {
			embedded.ServeHTTP(w, r)
		}
	})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if s := p.service.Load(); s != nil && !p.deaf.Load() {
			s.Handler().ServeHTTP(w, r)
		}
	})
	p.config = command.Config{
		Machines: []command.Machine{machineAt(press, p.Addr().String())}, Broker: client(p.brokerURL),
		URL: url, Token: "sesame", Data: t.TempDir(), Logger: p.log.Logger(),
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(&p.log)
		}
	})
	return p
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func client(url string) *ngsild.Client {
	c, _ := ngsild.NewClient(url, nil) // a test server's URL is good
	return c.WithTenant("plant")
}

func (p *plant) now() time.Time { return time.Now().Add(time.Duration(p.skew.Load())) }

func (p *plant) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

// start returns once the broker would notify the gateway.
func (p *plant) start() *plant {
	p.t.Helper()
	s, err := command.New(p.config)
	p.check(err)
	s.SetClock(p.now)
	s.PollEvery(cmp.Or(p.poll, long))
	p.check(s.Open())
	p.service.Store(s)
	p.stop = testkit.Run(p.t, func(ctx context.Context) error {
		err := s.Run(ctx)
		p.service.Store(nil)
		return cmp.Or(err, s.Close())
	})
	testkit.Await(p.t, "the subscriptions", func() bool {
		return p.config.URL == "" || strings.Count(p.log.String(), "msg=subscribed") >= len(p.config.Machines)
	})
	return p
}

func (p *plant) status() command.MachineStatus { return p.service.Load().Status().Machines[0] }

// draft makes a command without issuing it.
func (p *plant) draft(name string, arguments ...string) ngsild.Command {
	p.issued++
	now := p.now()
	return ngsild.Command{Machine: press, Name: name, Arguments: arguments, ID: fmt.Sprint("c", p.issued), IssuedAt: now, Deadline: now.Add(long)}
}

func (p *plant) entity(c ngsild.Command) ngsild.Entity {
	p.t.Helper()
	e, err := c.Entity("test")
	p.check(err)
	return e
}

func (p *plant) send(c ngsild.Command) ngsild.Command {
	p.t.Helper()
	p.check(p.config.Broker.Replace(p.t.Context(), p.entity(c)))
	return c
}

func (p *plant) issue(name string, arguments ...string) ngsild.Command {
	p.t.Helper()
	return p.send(p.draft(name, arguments...))
}

// queue issues a command, and waits until it is in the gateway's queue.
func (p *plant) queue(c ngsild.Command) ngsild.Command {
	p.t.Helper()
	before := p.status().Waiting
	p.send(c)
	testkit.Await(p.t, c.Name+" to wait", func() bool { return p.status().Waiting > before })
	return c
}

// expect waits for a command's outcome.
func (p *plant) expect(c ngsild.Command, status command.Result, cause string) (o command.Outcome) {
	p.t.Helper()
	testkit.Await(p.t, "the outcome of "+c.Name, func() bool {
		o, _ = command.ReadOutcome(p.t.Context(), p.config.Broker, p.entity(c).ID, c.Name)
		return o.ID == c.ID
	})
	if o.Status != status || !strings.Contains(o.Cause, cause) {
		p.t.Errorf("%s %s: got %+v, want %s with %q", c.Name, c.Arguments, o, status, cause)
	}
	return o
}

// hasDone checks all that the machine has done, once a new command has passed through.
func (p *plant) hasDone(want string) {
	p.t.Helper()
	p.expect(p.issue("echo", "2"), command.Done, "")
	if got := strings.TrimSpace(p.did.String()); got != want {
		p.t.Errorf("the machine did %q, want %q", got, want)
	}
}
