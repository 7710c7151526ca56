package main

import (
	"cmp"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/runtime/host/logs"
)

// addLogFlags gives them to every command, and checks them before it runs.
func addLogFlags(root *cobra.Command) {
	root.PersistentFlags().String("log-level", "", "the least `level` that is logged: debug, info, warn or error (or PIPIT_LOG_LEVEL)")
	root.PersistentFlags().String("log-format", "", "the log's `format`: text or json (or PIPIT_LOG_FORMAT)")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		logger, err := logOptions(cmd).New(os.Stderr, slog.LevelInfo)
		if err == nil && cmd.ErrOrStderr() == io.Writer(os.Stderr) {
			slog.SetDefault(logger) // for what net/http and the listeners log
		}
		return err
	}
}

func logOptions(cmd *cobra.Command) logs.Options {
	env := logs.FromEnvironment()
	return logs.Options{Level: cmp.Or(cmd.Flag("log-level").Value.String(), env.Level), Format: cmp.Or(cmd.Flag("log-format").Value.String(), env.Format)}
}

// newLogger has the command's own level, unless the user has chosen one.
func newLogger(cmd *cobra.Command, level slog.Level) *slog.Logger {
	logger, _ := logOptions(cmd).New(cmd.ErrOrStderr(), level) // they have been checked
	return logger
}

// printFailure writes why the command ends, as a line of the log if a program reads that.
func printFailure(cmd *cobra.Command, cause error) {
	options := logOptions(cmd)
	if logger, err := options.New(cmd.ErrOrStderr(), slog.LevelError); err == nil && strings.EqualFold(options.Format, "json") {
		logger.Error("pipit failed", "error", cause)
	} else {
		fmt.Fprintln(cmd.ErrOrStderr(), "pipit:", cause)
	}
}
