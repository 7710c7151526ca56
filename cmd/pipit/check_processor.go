package main

import (
	"errors"
	"fmt"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/builder"
)

func checkProcessor(cmd *cobra.Command, dir, processor string, asJSON bool) error {
	f, err := builder.Open(cmd.Context(), dir)
	if err != nil {
		return err
	}
	defer f.Close()
	differences, err := f.Differences(cmd.Context(), processor)
	if err != nil {
		return err
	}
	switch {
	case asJSON:
		err = printJSON(cmd, map[string][]builder.Difference{"differences": differences})
	case len(differences) == 0:
		fmt.Fprintln(cmd.OutOrStdout(), "The function matches the processor in Go and in every module that both import.")
	default:
		table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		fmt.Fprintln(table, "module\tfunction\tprocessor")
		for _, d := range differences {
			fmt.Fprintf(table, "%s\t%s\t%s\n", d.Module, d.Function, d.Processor)
		}
		err = table.Flush()
	}
	if len(differences) > 0 {
		return errors.New("as a plugin, the function would not load into this processor; pipit build --platform nuclio has no such lock")
	}
	return err
}
