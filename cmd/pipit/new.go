package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/builder"
	"github.com/pipit-fn/pipit/internal/scaffold"
)

func newCommand() *cobra.Command {
	var kind string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "new NAME",
		Short: "Make a function's folder, with its test and its manifests",
		Long: `Make a function's folder, with its test, a sample event and a manifest for each
platform. It is a Go module with its own copy of Pipit's runtime.

  json    reads the request's body, and writes the response's
  entity  reads an NGSI-LD entity, and writes its result to the broker
  step    reads and writes a workflow's state
  bundle  is several steps in one sandbox`,
		Example:           "  pipit new pump-health --kind entity",
		Args:              oneArgument("the function's name"),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.Flags().StringVar(&kind, "kind", "json", "one of "+strings.Join(scaffold.Kinds, ", "))
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	offer(cmd, "kind", scaffold.Kinds...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir := filepath.Clean(args[0])
		name, err := scaffold.New(dir, kind)
		if err != nil {
			return err
		}
		if work, _ := builder.Go(cmd.Context(), dir, nil, "env", "GOWORK"); filepath.IsAbs(string(work)) { // Go is optional here
			printNotes(cmd, builder.WorkspaceHint)
		}
		if asJSON {
			return printJSON(cmd, map[string]string{"name": name, "kind": kind, "dir": dir})
		}
		fmt.Fprintf(cmd.OutOrStdout(), `Made %s. Its handler is %s. In that folder:

  go test                             tests it
  pipit dev .                         runs it, and rebuilds it on save
  pipit invoke .                      then calls it with event.json
  pipit build . --platform nuclio     packs it; so does --platform openfaas
`, name, filepath.Join(dir, "handler.go"))
		return nil
	}
	return cmd
}
