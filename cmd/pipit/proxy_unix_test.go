//go:build unix

package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestTheProxyFollowsItsFileAndSignals(t *testing.T) {
	t.Parallel()
	arrived, release := make(chan struct{}), make(chan struct{})
	upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.RawQuery == "hold" {
			close(arrived)
			select {
			case <-release:
			case <-t.Context().Done():
			}
		}
		fmt.Fprint(w, r.URL.Path)
	}))
	t.Cleanup(upstream.Close)
	dir, address := t.TempDir(), testkit.FreeAddress(t)
	configure := func(path, more string) {
		testkit.Write(t, dir, "pipit.yaml", "providers: [{name: a, kind: http, url: '"+upstream.URL+path+"'}]\n"+more)
	}
	configure("/one", "")
	cmd := exec.Command(os.Args[0], "proxy", "--listen", address, "--config", filepath.Join(dir, "pipit.yaml"))
	cmd.Env = append(os.Environ(), beMain+"=1")
	var log testkit.Buffer
	ended := testkit.Start(t, cmd, &log)
	url := "http://" + address + "/function/f"
	testkit.AwaitAnswer(t, "200 /one", url, "")
	held := make(chan string, 1)
	go func() {
		got, _ := testkit.Post(url+"?hold", "")
		held <- got
	}()
	<-arrived

	configure("/two", "")
	testkit.AwaitAnswer(t, "200 /two", url, "")
	configure("/three", "functions: [{name: f, label: edge-only}]")
	log.Await(t, "keeping the last good configuration")
	testkit.Expect(t, "200 /two", url, "")
	testkit.Write(t, dir, "weights.json", testkit.Read(t, "../../scheduler-proxy/policy/weights/variant1.json"))
	configure("/four", "proxy: {weights: '"+filepath.Join(dir, "weights.json")+"'}")
	testkit.AwaitAnswer(t, "200 /four", url, "")
	testkit.Write(t, dir, "weights.json", "damaged") // which only a signal makes it read
	signal := func(s syscall.Signal) {
		if err := cmd.Process.Signal(s); err != nil {
			t.Fatal(err)
		}
	}
	signal(syscall.SIGHUP)
	log.Await(t, "not a file of weights")
	testkit.Expect(t, "200 /four", url, "")

	signal(syscall.SIGTERM)
	testkit.AwaitAnswer(t, "dial tcp ", url, "") // the port has closed
	close(release)
	if got := <-held; got != "200 /one" {
		t.Errorf("the call that spanned it all got %q", got)
	}
	if <-ended; cmd.ProcessState.ExitCode() != 0 {
		t.Errorf("it ended with %s", cmd.ProcessState)
	}
}
