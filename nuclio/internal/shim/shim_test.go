//go:build linux

package shim_test

import (
	"archive/zip"
	"context"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/nuclio/logger"
	sdk "github.com/nuclio/nuclio-sdk-go"

	"github.com/pipit-fn/pipit/internal/folder"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/nuclio/internal/shim"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/httpfaas"
)

// TestMain makes the test binary the child too. That echoes a number, dies of 0, and
// is asked to stop by a negative one.
func TestMain(m *testing.M) {
	if os.Getenv("PIPIT_SUPERVISED") == "" {
		os.Exit(m.Run())
	}
	httpfaas.Main(faas.JSON("echo", func(_ context.Context, n int) (int, error) {
		if n == 0 {
			os.Exit(3)
		} else if n < 0 {
			return n, syscall.Kill(os.Getpid(), syscall.SIGTERM)
		}
		return n, nil
	}))
}

type quiet struct{ logger.Logger }

func (quiet) InfoWith(any, ...any)  {}
func (quiet) ErrorWith(any, ...any) {}

// This runs the shim in the test's own process, where the race detector sees it.
// Package processor runs it as a plugin.
func TestAnswersStayWithTheirCallsAsChildrenEnd(t *testing.T) {
	// A stream's events are retried, so they outlive a crash. Requests outlive a clean stop.
	t.Run("crash", func(t *testing.T) { endChildren(t, "kafka-cluster", 0, http.StatusBadGateway) })
	t.Run("SIGTERM", func(t *testing.T) { endChildren(t, "http", -1, http.StatusOK) })
}

func endChildren(t *testing.T, kind string, fatal, status int) {
	t.Setenv("TMPDIR", t.TempDir())
	payload, err := folder.Files{"function": {Data: []byte(testkit.Read(t, "/proc/self/exe"))}}.Zip(zip.Store)
	if err != nil {
		t.Fatal(err)
	}
	s := &shim.Shim{Payload: string(payload)}
	call := func(kind string, n int) sdk.Response {
		result, _ := s.Handle(&sdk.Context{Logger: quiet{}, TriggerKind: kind}, &sdk.MemoryEvent{Method: "POST", Body: fmt.Append(nil, n)})
		resp, _ := result.(sdk.Response)
		return resp
	}
	var stop atomic.Bool
	var last atomic.Int64
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			for !stop.Load() {
				n := int(last.Add(1))
				if resp := call(kind, n); string(resp.Body) != strconv.Itoa(n) {
					t.Errorf("%d got %d %s", n, resp.StatusCode, resp.Body)
					return
				}
			}
		})
	}
	for range 3 {
		before := last.Load()
		testkit.Await(t, "more calls", func() bool { return last.Load() > before+100 || t.Failed() })
		serving := call(kind, 1).Headers[host.HeaderInstance]
		if resp := call("http", fatal); resp.StatusCode != status {
			t.Errorf("the last call got %d %s", resp.StatusCode, resp.Body)
		}
		testkit.Await(t, "the next child", func() bool { return call(kind, 1).Headers[host.HeaderInstance] != serving })
	}
	stop.Store(true)
	workers.Wait()
}
