package dev

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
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

// workflows returns the configured ones that the stack can run, and the wildfire workflow. Its
// providers share one Redis, so nothing is pinned or copied, and the farthest is the tail.
func (s *stack) workflows() (all []proxy.Workflow) {
	configured := s.Config.Workflows
	if !slices.ContainsFunc(configured, func(w proxy.Workflow) bool { return w.Name == "wildfire" }) {
		configured = append(slices.Clip(configured), proxy.Workflow{Name: "wildfire", Steps: []string{preprocess.Name, filter.Name, detect.Name, alarm.Name}, Tail: "cloud"})
	}
	for _, w := range configured {
		if i := slices.IndexFunc(w.Steps, func(step string) bool { return !s.runs(step) }); i >= 0 {
			s.Logger.Warn("a workflow is left out, as pipit dev runs only "+s.running(), "workflow", w.Name, "step", w.Steps[i])
			continue
		}
		if w.Pin, w.Copy = nil, false; w.Tail != "" {
			w.Tail = sites[len(sites)-1].name
		}
		all = append(all, w)
	}
	return all
}

// triggers returns the configured ones, and defaults for a function that none of
// them calls: anomaly and the user's entity function follow every machine.
func (s *stack) triggers() ([]bridge.Trigger, error) {
	triggers, triggered := slices.Clone(s.Config.Triggers), map[string]bool{}
	for _, t := range triggers {
		if t.Workflow != "" {
			if !slices.ContainsFunc(s.Config.Workflows, func(w proxy.Workflow) bool { return w.Name == t.Workflow }) {
				return nil, fmt.Errorf("the trigger %s runs the workflow %s, which is not under workflows, or has a step that pipit dev does not run; name that step's folder", t.Name, t.Workflow)
			}
		} else if !s.runs(t.Function) {
			return nil, fmt.Errorf("the trigger %s calls %s, but pipit dev runs only %s; name that function's folder", t.Name, t.Function, s.running())
		}
		triggered[t.Function] = true
	}
	defaults := []bridge.Trigger{config.WithReminders(bridge.Trigger{Name: "pipit-dev-alarm", Type: anomaly.ResultType, Function: alarm.Name})}
	followers := []string{anomaly.Name}
	if w := s.workbench; w != nil && w.kind == host.KindEntity && !slices.ContainsFunc(w.names, func(name string) bool { return triggered[name] || prebuilt[name] != nil }) {
		followers = append(followers, w.names[len(w.names)-1])
	}
	for _, m := range s.Config.Machines {
		for _, function := range followers {
			if !slices.ContainsFunc(defaults, func(t bridge.Trigger) bool { return t.Type == m.Type && t.Function == function }) {
				name := fmt.Sprintf("pipit-dev-%s-%d", function, len(defaults))
				defaults = append(defaults, bridge.Trigger{Name: name, Type: m.Type, Function: function})
			}
		}
	}
	for _, t := range defaults {
		if !triggered[t.Function] {
			triggers = append(triggers, t)
		}
	}
	for _, m := range s.Config.Machines {
		if !slices.ContainsFunc(triggers, func(t bridge.Trigger) bool { return t.Type == m.Type && t.Function == anomaly.Name }) {
			s.Logger.Warn("no trigger calls anomaly for this machine's type, so its samples will be lost", "machine", m.Entity, "type", m.Type)
		}
	}
	return triggers, nil
}
