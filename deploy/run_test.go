package deploy_test

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/testkit"
)

// pipit builds the binary once, and returns its path.
var pipit func() (string, error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "pipit-deploy-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	pipit = sync.OnceValues(func() (string, error) {
		path := filepath.Join(dir, "pipit")
		if out, err := exec.Command("go", "build", "-C", "..", "-buildvcs=false", "-o", path, "./cmd/pipit").CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w: %s", err, out)
		}
		return path, nil
	})
	m.Run()
}

func needPrograms(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := exec.LookPath(name); err != nil && os.Getenv("PIPIT_TEST_REQUIRE_PROGRAMS") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
}

// process is a container's command, run on this machine.
type process struct {
	*exec.Cmd
	log   testkit.Buffer
	ended chan struct{}
}

func start(t *testing.T, env map[string]string, args ...string) *process {
	t.Helper()
	p := &process{Cmd: exec.Command(args[0], args[1:]...), ended: make(chan struct{})}
	p.Dir, p.Env = t.TempDir(), append(environ(env), "PATH="+os.Getenv("PATH"))
	p.Stdout, p.Stderr = &p.log, &p.log
	must(t, p.Start())
	go func() {
		_ = p.Wait() // the log says why it ended
		close(p.ended)
	}()
	t.Cleanup(func() { p.stop(syscall.SIGKILL) })
	return p
}

func (p *process) stop(signal os.Signal) {
	_ = p.Process.Signal(signal) // fails if it has ended
	<-p.ended
}

// await reports whether done came true before the process ended.
func (p *process) await(t *testing.T, done func() bool) (ok bool) {
	t.Helper()
	testkit.Await(t, p.String(), func() bool {
		select {
		case <-p.ended:
			return true
		default:
			ok = done()
			return ok
		}
	})
	return ok
}

func status(method, url, body string) int {
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	if err != nil {
		return 0
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	_ = response.Body.Close()
	return response.StatusCode
}

var (
	urlHost   = regexp.MustCompile(`://[^\s"/]+`)
	listening = regexp.MustCompile(`address=(\S+)\s`)
)

// run starts the site's pipit and Redis containers with their own commands, files and environments.
func (s *site) run() {
	for _, c := range s.containers {
		if c.isPipit() {
			s.runPipit(c)
		} else if c.program == "redis" {
			s.runRedis(c)
		}
	}
}

func (s *site) runPipit(c *container) {
	binary, err := pipit()
	must(s.t, err)
	// Every URL is turned to a port of our own that never answers, so a probe
	// must also pass while the other services are down.
	silent := testkit.Listen(s.t)
	defer func() { _ = silent.Close() }()
	root := s.t.TempDir()
	for path, text := range c.files {
		write(s.t, filepath.Join(root, path), urlHost.ReplaceAllString(text, "://"+silent.Addr().String()))
	}
	args := []string{binary}
	for _, arg := range c.args {
		arg = urlHost.ReplaceAllString(arg, "://"+silent.Addr().String())
		args = append(args, strings.Replace(arg, "=/", "="+root+"/", 1))
	}
	env := maps.Clone(c.env)
	env["KUBERNETES_SERVICE_HOST"], env["KUBERNETES_SERVICE_PORT"], _ = net.SplitHostPort(silent.Addr().String())
	p := start(s.t, env, append(args, "--listen=127.0.0.1:0")...)
	defer p.stop(syscall.SIGKILL)
	probe := func(route string) int {
		address := listening.FindStringSubmatch(p.log.String())
		if address == nil {
			return 0
		}
		return status(http.MethodGet, "http://"+address[1]+route, "")
	}
	if !p.await(s.t, func() bool { return probe("/") != 0 }) {
		s.faultf("%s does not start: %s", c.name, &p.log)
		return
	}
	for _, route := range c.routes {
		if route == "/readyz" { // which follows the opening of a spool
			p.await(s.t, func() bool { return probe(route) == http.StatusOK })
		}
		if got := probe(route); got != http.StatusOK {
			s.faultf("%s answers its probe of %s with %d", c.name, route, got)
		}
	}
}

func (s *site) runRedis(c *container) {
	free := testkit.Listen(s.t)
	_, port, _ := net.SplitHostPort(free.Addr().String())
	must(s.t, free.Close())
	// The command is sh -c SCRIPT.
	script := strings.Replace(c.args[len(c.args)-1], "--dir /data ", "--dir "+s.t.TempDir()+" ", 1) + " --bind 127.0.0.1 --port " + port
	call := func(password string, args ...string) string {
		cli := exec.Command("redis-cli", append([]string{"-h", "127.0.0.1", "-p", port}, args...)...)
		cli.Env = []string{}
		if password != "" {
			cli.Env = []string{"REDISCLI_AUTH=" + password}
		}
		out, _ := cli.Output() // callers judge the answer
		return string(bytes.TrimSpace(out))
	}
	password := c.env["REDISCLI_AUTH"]
	up := func(password string) (*process, bool) {
		p := start(s.t, map[string]string{"REDISCLI_AUTH": password}, "sh", "-c", script)
		return p, p.await(s.t, func() bool { return call(password, "ping") == "PONG" })
	}
	if p, ok := up(""); ok {
		p.stop(syscall.SIGKILL)
		s.faultf("%s starts without a password", c.name)
		return
	}
	p, ok := up(password)
	if !ok {
		s.faultf("%s does not start: %s", c.name, &p.log)
		return
	}
	if call("", "ping") == "PONG" {
		s.faultf("%s asks for no password", c.name)
	}
	call(password, "set", "state", "kept")
	p.stop(syscall.SIGKILL)
	if c.name != "redis" { // only the home Redis must keep what it is given
		return
	}
	p, _ = up(password)
	defer p.stop(syscall.SIGKILL)
	if call(password, "get", "state") != "kept" {
		s.faultf("%s loses state when it is killed", c.name)
	}
	if !strings.HasSuffix(call(password, "config", "get", "maxmemory-policy"), "noeviction") {
		s.faultf("%s evicts state", c.name)
	}
}

func TestHistoryKeepsItsSubscription(t *testing.T) {
	needPrograms(t, "sh", "curl")
	listener := testkit.Listen(t)
	emulated := broker.New(broker.Options{Logger: new(testkit.Buffer).Logger()})
	testkit.Run(t, func(ctx context.Context) error { return listen.Serve(ctx, listener, emulated) })
	dir, err := filepath.Abs("compose/history")
	must(t, err)
	p := start(t, nil, "sh", dir+"/subscribe.sh", listen.URL(listener), dir+"/subscription.json")
	subscribed := func(times int) {
		t.Helper()
		if !p.await(t, func() bool { return strings.Count(p.log.String(), "subscribed") == times }) {
			t.Fatalf("it ended: %s", &p.log)
		}
	}
	subscribed(1)
	subscription := listen.URL(listener) + "/ngsi-ld/v1/subscriptions/urn:ngsi-ld:Subscription:history"
	if got := status(http.MethodPatch, subscription, `{"isActive":false}`); got != http.StatusNoContent {
		t.Fatalf("pausing it: got %d", got)
	}
	subscribed(2)
	p.stop(syscall.SIGTERM)
	if got := status(http.MethodGet, subscription, ""); got != http.StatusNotFound {
		t.Errorf("after a stop: got %d, want the subscription gone", got)
	}
}
