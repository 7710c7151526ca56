package testkit

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"time"
)

// Program returns the path of one that CI installs. Without it the test skips, but fails in CI.
func Program(t *testing.T, name string) string {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("PIPIT_TEST_REQUIRE_PROGRAMS") != "" {
		t.Fatal(err)
	}
	return Optional(t, name)
}

// Optional returns the path of a program that CI does not have. Without it the test skips.
func Optional(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		t.Skipf("%s is not on PATH", name)
	}
	return path
}

// Exec runs a program in dir, which must succeed, and returns all that it wrote.
func Exec(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

// Start runs a program until the end of the test, and shows its log if that has failed.
func Start(t *testing.T, cmd *exec.Cmd, log *Buffer) (ended <-chan struct{}) {
	t.Helper()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = cmd.Wait() // its state is kept
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		if <-done; t.Failed() {
			t.Logf("%s wrote:\n%s", filepath.Base(cmd.Path), log)
		}
	})
	return done
}

// FreeAddress is for a program that cannot be asked which port it chose. On Linux
// it is on an address of this process's own, where no other takes the port first.
func FreeAddress(t *testing.T) string {
	t.Helper()
	host := "127.0.0.1"
	if pid := os.Getpid(); runtime.GOOS == "linux" {
		host = fmt.Sprintf("127.%d.%d.%d", 1+pid>>8&127, pid&255, 1+addresses.Add(1)%250)
	}
	listener, err := net.Listen("tcp", host+":0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	_ = listener.Close()
	Await(t, "the port to close", func() bool { // a child that was forked meanwhile holds it until its exec
		conn, err := net.DialTimeout("tcp", address, 100*time.Millisecond)
		return err != nil || conn.Close() != nil
	})
	return address
}

var addresses atomic.Uint32
