package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/builder"
	"github.com/pipit-fn/pipit/internal/scaffold"
)

func updateCommand() *cobra.Command {
	var force bool
	cmd := &cobra.Command{
		Use:   "update [DIR]",
		Short: "Refresh a function's copy of the runtime",
		Long: `Copy this program's runtime to ` + scaffold.RuntimeDir + ` in a Go module, and point its go.mod
there. A module that has a vendor folder is vendored again.`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFolder,
	}
	cmd.Flags().BoolVar(&force, "force", false, "overwrite files of the copy that have been edited")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir := append(args, ".")[0]
		notes, err := scaffold.Update(dir, force)
		if err != nil {
			return err
		}
		printNotes(cmd, notes...)
		if _, err := os.Stat(filepath.Join(dir, "vendor", "modules.txt")); err == nil {
			if _, err := builder.Go(cmd.Context(), dir, []string{"GOWORK=off"}, "mod", "vendor"); err != nil {
				return fmt.Errorf("the copy is refreshed, but go mod vendor failed: %w", err)
			}
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s is the runtime of pipit %s\n", filepath.Join(dir, scaffold.RuntimeDir), buildVersion().Version)
		return nil
	}
	return cmd
}
