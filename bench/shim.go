package main

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/pipit-fn/pipit/bench/internal/process"
	"github.com/pipit-fn/pipit/internal/builder"
	"github.com/pipit-fn/pipit/internal/processor"
)

// shim compares the throughput of a function behind the shim with that of a plugin.
func (b bench) shim(ctx context.Context) error {
	binary, found := processor.Real()
	if !found {
		return skipError("neither nuclio-processor nor processor is on PATH")
	}
	shimDir, pluginDir := filepath.Join(b.dir, "shim"), filepath.Join(b.dir, "plugin")
	f, err := builder.InFolder(noopDir)
	if err == nil {
		_, err = f.Pack(ctx, builder.Package{Platform: builder.Nuclio, Target: target, Out: shimDir})
	}
	if err = errors.Join(err, os.CopyFS(pluginDir, os.DirFS("bench/servers/plugin"))); err != nil {
		return err
	}
	shim, shimErr := inProcessor(ctx, "shim", binary, shimDir)
	plugin, pluginErr := inProcessor(ctx, "in-process plugin", binary, pluginDir)
	if err := errors.Join(shimErr, pluginErr); err != nil {
		return err
	}
	return b.throughput(ctx, shim, plugin, "")
}

func inProcessor(ctx context.Context, name, binary, dir string) (process.Server, error) {
	plugin, err := processor.Plugin(ctx, binary, dir)
	return process.Server{Name: name, Ready: "/_/ready", Command: func(ctx context.Context, address string) (*exec.Cmd, error) {
		triggers := map[string]processor.Trigger{"http": {Kind: "http", URL: address, NumWorkers: connections}}
		return processor.Command(ctx, binary, plugin, dir, triggers, io.Discard)
	}}, err
}
