package nuclio_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	nucliosdk "github.com/nuclio/nuclio-sdk-go"
	openfaassdk "github.com/openfaas/templates-sdk/go-http"

	"github.com/pipit-fn/pipit/nuclio"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/host/workload"
	"github.com/pipit-fn/pipit/runtime/openfaas"
)

var sum = faas.JSON("sum", func(ctx context.Context, n int) (int, error) {
	total, err := faas.State[int](ctx)
	switch {
	case err != nil:
		return 0, err
	case n == 0:
		return 0, faas.ErrSkip
	case n == 13:
		panic("unlucky")
	case n == 99:
		return 0, errors.New("busy")
	case n < 0:
		return 0, faas.Permanent(errors.New("negative"))
	}
	*total += n
	return *total, nil
})

// platform makes a call with an idempotency key, and returns the status, a header lookup and the body.
type platform func(key, body string) (int, func(string) string, []byte)

func header(key string) http.Header {
	return http.Header{host.HeaderIdempotencyKey: {key}, host.HeaderEntity: {"urn:a"}}
}

func onHTTP(t *testing.T) platform {
	instance, err := faasenv.NewInstance(sum)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- workload.Serve(t.Context(), listener, workload.Handler(instance), time.Minute) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
		instance.Close()
	})
	return func(key, body string) (int, func(string) string, []byte) {
		req, _ := http.NewRequest(http.MethodPost, "http://"+listener.Addr().String(), strings.NewReader(body))
		req.Header = header(key)
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = resp.Body.Close() }()
		answer, _ := io.ReadAll(resp.Body)
		return resp.StatusCode, resp.Header.Get, answer
	}
}

func onOpenFaaS(t *testing.T) platform {
	handle := openfaas.Handler(sum)
	return func(key, body string) (int, func(string) string, []byte) {
		resp, err := handle(openfaassdk.Request{Header: header(key), Body: []byte(body)})
		if err != nil {
			t.Fatalf("the template would answer 500: %v", err)
		}
		return resp.StatusCode, resp.Header.Get, resp.Body
	}
}

func onNuclio(t *testing.T) platform {
	adapter, c := nuclio.New(sum), &nucliosdk.Context{TriggerKind: "http"}
	if err := adapter.Init(c); err != nil {
		t.Fatal(err)
	}
	return func(key, body string) (int, func(string) string, []byte) {
		headers := map[string]any{"idempotency-key": []byte(key), host.HeaderEntity: "urn:a"}
		result, err := adapter.Handle(c, &nucliosdk.MemoryEvent{Headers: headers, Body: []byte(body)})
		resp, ok := result.(nucliosdk.Response)
		if err != nil || !ok {
			t.Fatalf("the processor would not write %T, %v", result, err)
		}
		resp.Headers["Content-Type"] = resp.ContentType
		return resp.StatusCode, func(name string) string { text, _ := resp.Headers[name].(string); return text }, resp.Body
	}
}

func TestOneHandlerOnEveryHost(t *testing.T) {
	for name, start := range map[string]func(*testing.T) platform{"http": onHTTP, "openfaas": onOpenFaaS, "nuclio": onNuclio} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("PIPIT_STATE_REDIS", "redis://"+miniredis.RunT(t).Addr())
			call := start(t)
			for _, c := range []struct{ key, body, want string }{
				{"a", "2", "200 cold=true replayed= application/json 2"},
				{"b", "3", "200 cold=false replayed= application/json 5"},
				{"a", "2", "200 cold=false replayed=true application/json 2"},
				{"c", "0", "204 cold=false replayed=  "},
				{"d", "x", `400 cold=false replayed= application/json {"error":"the input is not JSON`},
				{"e", "-1", `422 cold=false replayed= application/json {"error":"negative"}`},
				{"f", "13", `500 cold=false replayed= application/json {"error":"the handler panicked`},
				{"g", "99", `503 cold=false replayed= application/json {"error":"busy"}`},
			} {
				status, get, body := call(c.key, c.body)
				got := fmt.Sprintf("%d cold=%s replayed=%s %s %s", status, get(host.HeaderCold), get(host.HeaderReplayed), get("Content-Type"), body)
				if !strings.HasPrefix(got, c.want) || get(host.HeaderInstance) == "" || get(host.HeaderDuration) == "" {
					t.Errorf("got  %s\nwant %s, with an instance and a duration", got, c.want)
				}
			}
		})
	}
}

func TestBadEnvironmentIsReported(t *testing.T) {
	t.Setenv("PIPIT_TIMEOUT", "soon")
	if err := nuclio.New(sum).Init(&nucliosdk.Context{}); err == nil || !strings.Contains(err.Error(), "PIPIT_TIMEOUT") {
		t.Errorf("Nuclio: got %v", err)
	}
	if status, _, body := onOpenFaaS(t)("a", "1"); status != 503 || !strings.Contains(string(body), "PIPIT_TIMEOUT") {
		t.Errorf("OpenFaaS: got %d %s", status, body)
	}
}
