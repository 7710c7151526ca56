package dev

import (
	"fmt"
	"slices"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/functions/wildfire/detect"
	"github.com/pipit-fn/pipit/functions/wildfire/filter"
	"github.com/pipit-fn/pipit/functions/wildfire/preprocess"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/runtime/host"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

// workflows returns the configured ones that the stack can run, and the wildfire workflow. Its
// providers share one Redis, so nothing is pinned or copied, and the farthest is the tail.
func (s *stack) workflows() (all []proxy.Workflow) {
	configured := s.Config.Workflows
	if !s.Config.HasWorkflow("wildfire") {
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
			if !s.Config.HasWorkflow(t.Workflow) {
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
