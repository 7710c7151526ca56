package dev

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/functions/wildfire/detect"
	"github.com/pipit-fn/pipit/functions/wildfire/filter"
	"github.com/pipit-fn/pipit/functions/wildfire/preprocess"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

// prebuilt makes a fresh copy of each function, as a cold start does.
var prebuilt = map[string]func() *faas.Function{
	anomaly.Name: anomaly.New, alarm.Name: alarm.New, preprocess.Name: preprocess.New, filter.Name: filter.New, detect.Name: detect.New,
}

// runs reports whether the stack has a function of that name.
func (s *stack) runs(name string) bool { return prebuilt[name] != nil || s.workbench.serves(name) }

// running names the stack's functions.
func (s *stack) running() string {
	names := slices.Collect(maps.Keys(prebuilt))
	if s.workbench != nil {
		names = append(names, s.workbench.names[0])
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// startFunction starts the user's, if there is one.
func (s *stack) startFunction(ctx context.Context) error {
	if s.Function != nil {
		if err := s.startWorkbench(ctx); err != nil {
			return err
		}
		s.observer.seen.Function = &Function{Name: s.workbench.names[0]}
	}
	for _, f := range s.Config.Functions {
		// A bundle's steps have settings under their own names.
		if !s.runs(f.Name) && (s.workbench == nil || s.workbench.kind != host.KindStep) {
			s.Logger.Warn("a configured function has no effect, as pipit dev runs only "+s.running(), "function", f.Name)
		}
	}
	return nil
}

// withPrebuilt returns a copy of functions that lists every prebuilt one.
func withPrebuilt(functions []config.Function) []config.Function {
	all := slices.Clone(functions)
	for name := range prebuilt {
		if find(all, name) == nil {
			all = append(all, config.Function{Function: proxy.Function{Name: name, Idempotent: true}})
		}
	}
	return all
}

func find(functions []config.Function, name string) *config.Function {
	if i := slices.IndexFunc(functions, func(f config.Function) bool { return f.Name == name }); i >= 0 {
		return &functions[i]
	}
	return nil
}

// ownSettings returns a prebuilt function's settings, to change. The caller's configuration keeps its own.
func (s *stack) ownSettings(function string) map[string]string {
	f, settings := find(s.Config.Functions, function), map[string]string{}
	maps.Copy(settings, f.Settings)
	f.Settings = settings
	return settings
}

// tryFunctions starts each function once, so that a bad model or setting stops
// the stack at its start, as does a setting that the function never asks for.
func (s *stack) tryFunctions(ctx context.Context, env host.Env) error {
	for name, build := range prebuilt {
		if s.workbench.serves(name) {
			continue
		}
		settings := find(s.Config.Functions, name).Settings
		var asked []string
		env.Setting = func(_, setting string) string {
			asked = append(asked, setting)
			return settings[setting]
		}
		if err := build().Instance(env).Start(ctx); err != nil {
			return err
		}
		for setting := range settings {
			if !slices.Contains(asked, setting) {
				return fmt.Errorf("the function %s has no setting %q; %s", name, setting, config.Suggest(setting, asked))
			}
		}
	}
	return nil
}
