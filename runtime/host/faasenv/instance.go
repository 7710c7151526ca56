package faasenv

import (
	"errors"
	"log/slog"
	"os"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/logs"
	"github.com/pipit-fn/pipit/runtime/host/trace"
)

// Placeholder is the name in a handler that faas-cli new has made, which cannot know the real one.
const Placeholder = "rename-me"

// Instance is a function's, with what its host must know besides.
type Instance struct {
	host.Instance
	// Tracer is nil unless traces are exported.
	Tracer *trace.Tracer
	// Close exports the last spans, and closes the connections.
	Close func()
}

// NewInstance returns an instance of fn that is configured by the process's
// environment, as are its log and its traces.
func NewInstance(fn *faas.Function) (Instance, error) {
	config, err := FromEnvironment()
	if err = errors.Join(err, logs.SetDefault()); err != nil {
		return Instance{}, err
	}
	if fn.Name() == Placeholder && config.RedisURL+config.Skylark.Local != "" && os.Getenv("PIPIT_DEV") == "" {
		return Instance{}, errors.New(`the function is still named "` + Placeholder + `", and would share its state with every other that is; give it its own name in its source`)
	}
	env, closeEnv, err := config.Open()
	if err != nil {
		return Instance{}, err
	}
	env.Tracer = trace.Open(fn.Name(), os.Getenv, slog.Default())
	return Instance{fn.Instance(env), env.Tracer, func() {
		env.Tracer.Close()
		closeEnv()
	}}, nil
}
