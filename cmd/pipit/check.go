package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/builder"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/scaffold"
	"github.com/pipit-fn/pipit/scheduler-proxy/provider"
)

func checkCommand() *cobra.Command {
	var path, only, processor string
	var asJSON, schema bool
	cmd := &cobra.Command{
		Use:   "check [FILE | DIR --processor BINARY]",
		Short: "Validate a configuration, or compare a function with a Nuclio processor",
		Long: `Validate a configuration as start-up does, connecting to nothing, and say which
services it is enough for.

With --processor, name the modules in which the function in DIR differs from that
Nuclio processor. The in-process adapter loads only if there is none; the shim,
which pipit build writes, does not mind.`,
		Example: "  pipit check site.yaml\n  pipit check --service gateway\n  pipit check pump-health --processor ./processor",
		Args:    cobra.MaximumNArgs(1),
	}
	var names []string
	for _, s := range services {
		names = append(names, s.name)
	}
	addConfigFlag(cmd, &path)
	cmd.Flags().StringVar(&only, "service", "", "read only the sections of one of "+strings.Join(names, ", ")+", which must be able to start")
	cmd.Flags().StringVar(&processor, "processor", "", "a Nuclio processor's `binary`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	cmd.Flags().BoolVar(&schema, "schema", false, "print the JSON Schema of pipit.yaml, for an editor")
	cmd.MarkFlagsMutuallyExclusive("processor", "service", "schema")
	cmd.MarkFlagsMutuallyExclusive("processor", "config")
	offer(cmd, "service", names...)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		switch {
		case schema:
			_, err := cmd.OutOrStdout().Write(scaffold.Own("pipit.schema.json"))
			return err
		case cmd.Flags().Changed("processor"):
			return checkProcessor(cmd, append(args, ".")[0], processor, asJSON)
		case only != "" && !slices.Contains(names, only):
			return fmt.Errorf("--service is %q; want %s", only, strings.Join(names, ", "))
		case len(args) == 1 && cmd.Flags().Changed("config"):
			return errors.New("name the file once, with or without --config")
		case len(args) == 1:
			path = args[0]
			if _, err := builder.InFolder(path); err == nil {
				path = filepath.Join(path, "pipit.yaml")
			}
		}
		ready, notes, err := checkConfig(path, only)
		if err != nil {
			return err
		}
		printNotes(cmd, notes...)
		if asJSON {
			return printJSON(cmd, struct {
				File     string   `json:"file"`
				Services []string `json:"services"`
			}{path, ready})
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s is valid for: %s\n", path, cmp.Or(strings.Join(ready, ", "), "pipit dev, but no service alone"))
		return nil
	}
	return cmd
}

// checkConfig returns the services that can start from a file. What pipit dev would
// supply may be missing, which is only noted, unless a service is named.
func checkConfig(path, only string) (ready, notes []string, err error) {
	sections, chosen := config.Sections, services
	if i := slices.IndexFunc(services, func(s service) bool { return s.name == only }); i >= 0 {
		sections, chosen = services[i].sections, services[i:i+1]
	}
	c, err := config.Load(path, sections...)
	if err != nil {
		return nil, nil, err
	}
	for _, t := range c.Triggers { // a file without workflows may be the bridge's alone
		if t.Workflow != "" && len(c.Workflows) > 0 && !c.HasWorkflow(t.Workflow) {
			return nil, nil, fmt.Errorf("%s: the trigger %s runs the workflow %s, which is not under workflows", path, t.Name, t.Workflow)
		}
	}
	const standIn = "http://127.0.0.1"
	supplied := c
	supplied.Broker.URL, supplied.Proxy.URL = cmp.Or(c.Broker.URL, standIn), cmp.Or(c.Proxy.URL, standIn)
	supplied.State.Redis = cmp.Or(c.State.Redis, "redis://127.0.0.1")
	if len(c.Providers) == 0 {
		supplied.Providers = []provider.Config{{Name: "dev", Kind: provider.HTTP, URL: standIn, Edge: true}}
	}
	at := place{self: standIn, data: config.DefaultData, logger: slog.Default()}
	ready = []string{}
	for _, s := range chosen {
		if only == "" && !s.wanted(c) {
			continue
		}
		_, err := s.open(c, at)
		if err == nil {
			ready = append(ready, s.name)
			continue
		}
		if only == "" {
			notes = append(notes, fmt.Sprintf("the %s could run only in pipit dev: %v", s.name, err))
			_, err = s.open(supplied, at)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("%s: %w", path, err)
		}
	}
	return ready, notes, nil
}
