// Command function is the scheduler-proxy as a function, for pipit build.
//
// Its configuration is the file that PIPIT_CONFIG names, which it follows, or the text of
// PIPIT_CONFIG_YAML. If it learns, it keeps its weights in the folder PIPIT_DATA.
package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/host/workload"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

func main() { workload.Main(open) }

func open() (workload.Service, error) {
	c, watcher, err := load()
	if err != nil {
		return workload.Service{}, err
	}
	data := cmp.Or(os.Getenv("PIPIT_DATA"), config.DefaultData)
	settings, err := c.ProxyConfig(data, slog.Default())
	if err != nil {
		return workload.Service{}, err
	}
	settings.Tracer = trace.Open("pipit-proxy", os.Getenv, slog.Default())
	p, err := proxy.New(settings)
	start := func(ctx context.Context) error {
		go p.Run(ctx)
		if watcher != nil {
			go watcher.Follow(ctx, time.Second, nil, slog.Default(), func(next config.Config) error {
				if c.Token != "" && next.Token == "" {
					return errors.New("it has no token; to go without one, restart the function")
				}
				return next.ReloadProxy(p, data)
			})
		}
		return nil
	}
	return workload.Service{
		Name: "scheduler-proxy", Start: start, Admit: p.Admit, Tracer: settings.Tracer, Close: settings.Tracer.Close,
		Handle: func(_ context.Context, rc *fasthttp.RequestCtx) { p.Handle(rc) },
	}, err
}

func load() (config.Config, *config.Watcher, error) {
	switch path, text := os.Getenv("PIPIT_CONFIG"), os.Getenv("PIPIT_CONFIG_YAML"); {
	case (path == "") == (text == ""):
		return config.Config{}, nil, errors.New("set either PIPIT_CONFIG to the path of a pipit.yaml, or PIPIT_CONFIG_YAML to its text")
	case path != "":
		return config.Watch(path, config.ProxySections...)
	default:
		c, err := config.Parse("PIPIT_CONFIG_YAML", text, config.ProxySections...)
		return c, nil, err
	}
}
