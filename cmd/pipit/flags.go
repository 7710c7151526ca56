package main

import (
	"errors"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/config"
)

func addConfigFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "config", "pipit.yaml", "the configuration `file`")
	_ = cmd.MarkFlagFilename("config", "yaml", "yml") // fails only for a flag that does not exist
}

// optionalConfig loads a file that need exist only if --config names it.
func optionalConfig(cmd *cobra.Command, path string, sections ...string) (config.Config, error) {
	c, err := config.Load(path, sections...)
	if errors.Is(err, fs.ErrNotExist) && !cmd.Flags().Changed("config") {
		return config.Config{}.WithEnvironment()
	}
	return c, err
}

// configBeside prefers a function's own pipit.yaml to the default one.
func configBeside(cmd *cobra.Command, path, dir string) string {
	own := filepath.Join(dir, "pipit.yaml")
	if _, err := os.Stat(own); err == nil && !cmd.Flags().Changed("config") {
		return own
	}
	return path
}

// loginName is the default of --by. It is empty where the system has none.
func loginName() string {
	if me, err := user.Current(); err == nil {
		return me.Username
	}
	return ""
}

// isCSV tells a recording's name, which is a slip where a command is to write something else.
func isCSV(path string) bool { return strings.EqualFold(filepath.Ext(path), ".csv") }

// offer lets a shell complete a flag's value.
func offer(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // as above
}

var completeFolder = cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs)

// oneArgument says which argument is wanted, where cobra would only count them.
func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 || args[0] == "" {
			return errors.New("give one argument, " + what + "; see " + cmd.CommandPath() + " --help")
		}
		return nil
	}
}
