package main

import (
	"context"
	"os"
	"os/exec"
	"strings"
)

type part struct {
	name    string
	measure func(bench, context.Context) error
}

var parts = []part{
	{"start", bench.start}, {"host", bench.host}, {"shim", bench.shim},
	{"proxy", bench.proxy}, {"memory", bench.memory},
	{"decision", goBenchmark("Decision ./scheduler-proxy/internal/dispatch")},
	{"provider", goBenchmark("Call ./scheduler-proxy/internal/remote")},
	{"live", bench.live},
	{"gateway", bench.gateway}, {"bridge", bench.bridge}, {"command", bench.command},
	{"scale", bench.scale}, {"soak", bench.soak},
	{"onnx", bench.onnx},
	{"state", goBenchmark("Transfer -benchtime 30x ./runtime/skylark")},
	{"elect", goBenchmark(". ./scheduler-proxy/elect")},
	{"orbits", goBenchmark("Refresh -cpu 1 ./scheduler-proxy/elect/orbit")},
	{"wildfire", goCommand("run ./bench/wildfire")},
	{"testbed", goCommand("run ./cmd/pipit testbed")},
}

// skipError says what a part lacks.
type skipError string

func (e skipError) Error() string { return "skipped, as " + string(e) }

// goCommand is a part that lives elsewhere.
func goCommand(args string, env ...string) func(bench, context.Context) error {
	return func(_ bench, ctx context.Context) error {
		cmd := exec.CommandContext(ctx, "go", strings.Fields(args)...)
		cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, append(os.Environ(), env...)
		return cmd.Run()
	}
}

func goBenchmark(args string, env ...string) func(bench, context.Context) error {
	return goCommand("test -run ^$ -bench "+args, env...)
}

func (b bench) onnx(ctx context.Context) error {
	if os.Getenv("PIPIT_ONNXRUNTIME_LIBRARY") == "" {
		return skipError("PIPIT_ONNXRUNTIME_LIBRARY does not name ONNX Runtime")
	}
	return goBenchmark("Beside -tags onnxruntime ./runtime/onnx", "CGO_ENABLED=1")(b, ctx)
}
