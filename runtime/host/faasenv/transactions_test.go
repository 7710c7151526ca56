package faasenv_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/internal/redistest"
)

// counter returns a call, with no idempotency key, that adds one to an entity's count in the Redis at address.
func counter(t *testing.T, address string) func(entity string) host.Response {
	env, closeEnv, err := faasenv.Config{RedisURL: "redis://" + address, Logger: slog.New(slog.DiscardHandler)}.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(closeEnv)
	instance := faas.JSON("counter", func(ctx context.Context, _ struct{}) (int, error) {
		count, err := faas.State[int](ctx)
		if err != nil {
			return 0, err
		}
		*count++
		return *count, nil
	}).Instance(env)
	return func(entity string) host.Response {
		return instance.Invoke(t.Context(), host.Request{Header: http.Header{host.HeaderEntity: {entity}}.Get})
	}
}

// tell gives the Redis at address a command.
func tell(t *testing.T, address string, command ...any) {
	client := redis.NewClient(&redis.Options{Addr: address})
	defer func() { _ = client.Close() }()
	if err := client.Do(t.Context(), command...).Err(); err != nil {
		t.Error(err)
	}
}

// losingAnswers relays to address. While lose is set, it clears that and hangs up in place of the answer to a commit.
func losingAnswers(t *testing.T, address string, lose *atomic.Bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", address)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		for answer := make([]byte, 1<<16); ; {
			n, err := server.Read(answer)
			if err != nil || bytes.HasSuffix(answer[:n], []byte("*1\r\n:1\r\n")) && lose.Swap(false) {
				return
			}
			_, _ = client.Write(answer[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}

func TestACallRecognisesItsCommitWhenTheAnswerIsLost(t *testing.T) {
	var lose atomic.Bool
	count := counter(t, losingAnswers(t, redistest.Start(t), &lose))
	for want := 1; want <= 3; want++ {
		lose.Store(true)
		if resp := count("urn:a"); string(resp.Body) != strconv.Itoa(want) || lose.Load() {
			t.Errorf("got %d %s, want %d after a lost answer", resp.Status, resp.Body, want)
		}
	}
}

func TestNeitherADamagedEntityNorAForgottenScriptRepeatsACommit(t *testing.T) {
	const entities, rounds = 30, 20
	address := redistest.Start(t)
	tell(t, address, "set", "pipit:v1:{counter//urn:0}:state", "not a hash")
	count := counter(t, address)
	var calls sync.WaitGroup
	for i := range entities {
		calls.Go(func() {
			for want := 1; want <= rounds; want++ {
				resp := count(fmt.Sprint("urn:", i))
				if i == 0 && strings.Contains(string(resp.Body), "WRONGTYPE") {
					tell(t, address, "script", "flush") // as a restart does
				} else if i == 0 || string(resp.Body) != strconv.Itoa(want) || resp.Replayed {
					t.Errorf("call %d of entity %d got %s, replayed: %v", want, i, resp.Body, resp.Replayed)
					return
				}
			}
		})
	}
	calls.Wait()
}

func TestAFullRedisSaysSo(t *testing.T) {
	if resp := counter(t, redistest.Start(t, "--maxmemory", "1"))("urn:a"); !strings.Contains(string(resp.Body), "OOM") {
		t.Errorf("got %d %s", resp.Status, resp.Body)
	}
}
