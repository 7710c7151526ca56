package dev

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/runtime/faas"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

// prebuilt makes a fresh copy of each function, as a cold start does.
var prebuilt = map[string]func() *faas.Function{anomaly.Name: anomaly.New, alarm.Name: alarm.New}

var prebuiltNames = strings.Join(slices.Sorted(maps.Keys(prebuilt)), " and ")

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
func tryFunctions(ctx context.Context, env faas.Env, functions []config.Function) error {
	for name, build := range prebuilt {
		settings := find(functions, name).Settings
		var asked []string
		env.Setting = func(_, setting string) string {
			asked = append(asked, setting)
			return settings[setting]
		}
		if err := faas.NewInstance(build(), env).Start(ctx); err != nil {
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
