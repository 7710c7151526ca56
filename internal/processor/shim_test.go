//go:build linux

package processor_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/alicebob/miniredis/v2"

	"github.com/pipit-fn/pipit/internal/builder"
	"github.com/pipit-fn/pipit/internal/processor"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/host"
)

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

// TestShim puts what pipit build writes through Nuclio's own steps.
func TestShim(t *testing.T) {
	testkit.Program(t, "gcc") // plugins need cgo
	t.Run("fake", func(t *testing.T) {
		binary := filepath.Join(t.TempDir(), "processor")
		must(builder.Go(t.Context(), "testdata/fake", []string{"GOWORK=off", "CGO_ENABLED=1"}, "build", "-buildvcs=false", "-o", binary))(t)
		tryProcessor(t, binary)
	})
	t.Run("real", func(t *testing.T) {
		binary, found := processor.Real()
		if !found {
			t.Skip("neither nuclio-processor nor processor is on PATH")
		}
		tryProcessor(t, binary)
	})
}

func tryProcessor(t *testing.T, binary string) {
	probe := deploy(t, binary, "testdata/probe")
	t.Run("calls", probe.calls)
	t.Run("cron", probe.cron)
	t.Run("deaths", probe.deaths)
	t.Run("a failed start", probe.failedStart)
	t.Run("the proxy", deploy(t, binary, "scheduler-proxy").proxy)
	t.Run("the version lock", func(t *testing.T) { versionLock(t, binary) })
}

type deployment struct{ processor, plugin string }

func deploy(t *testing.T, binary, target string) deployment {
	f, out := must(builder.Open(t.Context(), target))(t), t.TempDir()
	defer f.Close()
	must(f.Pack(t.Context(), builder.Package{Platform: builder.Nuclio, Target: builder.Target{Arch: runtime.GOARCH}, Out: out}))(t)
	if _, err := os.Stat(filepath.Join(out, "go.mod")); err == nil {
		t.Fatal("the folder has a go.mod, so Nuclio would not supply its own")
	}
	return deployment{binary, must(processor.Plugin(t.Context(), binary, out))(t)}
}

type running struct {
	cmd   *exec.Cmd
	url   string
	log   testkit.Buffer
	ended <-chan struct{}
}

func (d deployment) start(t *testing.T, dir string, triggers map[string]processor.Trigger, env ...string) *running {
	address := testkit.FreeAddress(t)
	triggers["http"] = processor.Trigger{Kind: "http", URL: address, NumWorkers: 4, Attributes: processor.Attributes{MaxRequestBodySize: 16 << 20}}
	r := &running{url: "http://" + address}
	r.cmd = must(processor.Command(t.Context(), d.processor, d.plugin, dir, triggers, &r.log))(t)
	r.cmd.Env = append(r.cmd.Env, env...)
	r.ended = testkit.Start(t, r.cmd, &r.log)
	return r
}

func (d deployment) serve(t *testing.T, dir string, env ...string) *running {
	r := d.start(t, dir, map[string]processor.Trigger{}, env...)
	testkit.AwaitAnswer(t, "200 OK", r.url+"/_/ready", "")
	return r
}

func order(do, text string) string { return fmt.Sprintf(`{"do": %q, "text": %q}`, do, text) }

func (d deployment) calls(t *testing.T) {
	r := d.serve(t, t.TempDir(), "PIPIT_STATE_REDIS=redis://"+miniredis.RunT(t).Addr())
	for _, c := range []struct{ key, body, want string }{
		{"1", order("append", "a"), `200 "a"`},
		{"2", order("append", "b"), `200 "ab"`},
		{"1", order("append", "a"), `200 "a"`},
		{"3", order("read", "static/note.txt"), `200 "from the static folder\n"`},
		{"4", order("skip", ""), "204 "},
		{"5", order("refuse", "no"), `422 {"error":"no"}`},
		{"6", order("panic", "a secret"), `500 {"error":"the handler panicked; its log`},
		{"7", "{", `400 {"error":"the input is not JSON`},
		{"8", order("log", "100% worn"), `200 "100% worn"`},
	} {
		header := testkit.Expect(t, c.want, r.url, c.body, host.HeaderIdempotencyKey, c.key, host.HeaderEntity, "urn:a")
		if header.Get(host.HeaderInstance) == "" || c.key != "4" && header.Get("Content-Type") != "application/json" {
			t.Errorf("%s: the headers are %v", c.body, header)
		}
	}
	r.log.Await(t, "printed 100% worn")
	testkit.Await(t, "a warning with its fields", func() bool {
		return slices.ContainsFunc(strings.Split(r.log.String(), "\n"), func(line string) bool {
			return strings.Contains(line, "(W)") && strings.Contains(line, "100% worn") && strings.Contains(line, "bearing")
		})
	})

	var callers sync.WaitGroup
	for i := range 12 {
		callers.Go(func() {
			for _, size := range []int{1, 70_000, 9, 5 << 20 * (i / 11)} {
				text := strings.Repeat(string(rune('a'+i)), size)
				testkit.Expect(t, `200 "`+text+`"`, r.url, order("echo", text))
			}
		})
	}
	callers.Wait()
}

func (d deployment) cron(t *testing.T) {
	event := &processor.Event{Body: order("echo", ""), Headers: map[string]string{"shift": "night"}}
	often := processor.Attributes{Interval: "100ms", Event: event}
	r := d.start(t, t.TempDir(), map[string]processor.Trigger{
		"rounds": {Kind: "cron", Attributes: often},
		"pooled": {Kind: "cron", Attributes: often, Allocator: "shared"},
	})
	r.log.Await(t, "triggered by cron pooled")
	r.log.Await(t, "triggered by cron rounds, shift night, dated true")
}

func (r *running) child(t *testing.T) int {
	t.Helper()
	answer, _ := testkit.Post(r.url, order("pid", ""))
	return must(strconv.Atoi(strings.Trim(strings.TrimPrefix(answer, "200 "), `"`)))(t)
}

func awaitEnd(t *testing.T, pid int) {
	t.Helper()
	testkit.Await(t, "the child's end", func() bool { // where nothing reaps orphans, it stays a zombie
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid))
		return err != nil || strings.Contains(string(stat), ") Z ") && len(threads) <= 1
	})
}

func (d deployment) deaths(t *testing.T) {
	dir := t.TempDir()
	r := d.serve(t, dir, "PIPIT_TIMEOUT=2s")
	first := r.child(t)
	testkit.Expect(t, `502 {"error":"the function may have run`, r.url, order("crash", "out of oil"))
	second := r.child(t) // it waits for the new one
	r.log.Await(t, "exit status 2: panic: out of oil")

	must(0, syscall.Kill(second, syscall.SIGKILL))(t)
	awaitEnd(t, second)
	third := r.child(t)

	must(0, syscall.Kill(third, syscall.SIGSTOP))(t)
	testkit.Await(t, "the child to stop", func() bool { return strings.Contains(testkit.Read(t, fmt.Sprintf("/proc/%d/stat", third)), ") T ") })
	testkit.Expect(t, "504 ", r.url, order("echo", ""))
	fourth := r.child(t)
	if first == second || second == third || third == fourth {
		t.Errorf("the children were %d, %d, %d and %d", first, second, third, fourth)
	}

	must(0, r.cmd.Process.Kill())(t)
	<-r.ended
	awaitEnd(t, fourth)
	d.serve(t, dir)
	if left := must(filepath.Glob(filepath.Join(dir, "pipit-shim-*")))(t); len(left) != 1 {
		t.Errorf("after a restart, the folders are %v", left)
	}
}

func (d deployment) failedStart(t *testing.T) {
	r := d.start(t, t.TempDir(), map[string]processor.Trigger{}, "PIPIT_PROBE_FAIL=no model")
	r.log.Await(t, "the function did not start: exit status 1: starting function probe: no model")
	if <-r.ended; r.cmd.ProcessState.Success() {
		t.Error("the processor did not fail")
	}
}

func (d deployment) proxy(t *testing.T) {
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header()["Link"] = []string{"<a>", "<b>"}
		w.Header().Set("X-Nuclio-Filestream-Path", "testdata/probe/static/note.txt")
		w.WriteHeader(http.StatusCreated)
		fmt.Fprint(w, r.URL.RequestURI(), " ", r.Header.Get("X-Shift"))
	}))
	defer provider.Close()
	r := d.serve(t, t.TempDir(), "PIPIT_TOKEN=secret", "PIPIT_CONFIG_YAML=providers: [{name: hall, kind: openfaas, url: '"+provider.URL+"'}]")
	testkit.Expect(t, "401 ", r.url+"/function/pump", "")
	header := testkit.Expect(t, "201 /function/pump/50%25?q=a%26b night", r.url+"/function/pump/50%25?q=a%26b", "", "Authorization", "Bearer secret", "X-Shift", "night")
	if header.Get("X-Pipit-Provider") != "hall" || header.Get("Link") != "<a>, <b>" {
		t.Errorf("the headers are %v", header)
	}
}

// versionLock shows that the trap is set: a plugin with one newer module does not load.
func versionLock(t *testing.T, binary string) {
	dir := t.TempDir()
	testkit.Write(t, dir, "main.go", "package main\n\nimport _ \"golang.org/x/sys/cpu\"\n",
		"go.mod", "module handler\n\ngo 1.21\n\nrequire golang.org/x/sys v0.50.0\n", "go.sum", testkit.Read(t, "../../go.sum"))
	d := deployment{binary, must(processor.Plugin(t.Context(), binary, dir))(t)}
	d.start(t, t.TempDir(), map[string]processor.Trigger{}).log.Await(t, "different version of package golang.org/x/sys/cpu")

	probe := must(builder.InFolder("testdata/probe"))(t)
	differences := must(probe.Differences(t.Context(), binary))(t)
	var modules []string
	for _, d := range differences {
		modules = append(modules, d.Module)
	}
	if !slices.Contains(modules, "golang.org/x/sys") || !slices.Contains(modules, "github.com/valyala/fasthttp") ||
		slices.Contains(modules, "go") || slices.Contains(modules, "github.com/nuclio/logger") {
		t.Errorf("the differences are %+v", differences)
	}
}
