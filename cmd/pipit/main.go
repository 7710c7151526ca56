// Command pipit makes and builds functions, and runs Pipit's development stack, its services and its trainers.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9/logging"
	"github.com/spf13/cobra"
)

func main() {
	logging.Disable() // every failure that go-redis would print is also returned, and logged with its call
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	// A second signal does not wait for a clean stop, unless it is the first one's
	// echo: timeout(1) signals both the process and its group.
	context.AfterFunc(ctx, func() { time.AfterFunc(200*time.Millisecond, stop) })
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// run returns the exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:           "pipit",
		Short:         "Go functions at the edge, fed with machine data",
		Version:       buildVersion().Version,
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	addLogFlags(root)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see %s --help", err, cmd.CommandPath())
	})
	root.AddCommand(newCommand(), devCommand(), invokeCommand(), buildCommand(), updateCommand(), checkCommand(), versionCommand(), alarmCommand(), commandCommand(),
		lettersCommand(), browseCommand(), recordCommand(), electCommand(), testbedCommand(), wildfireCommand(), classifierCommand(),
		group("token", "Derive narrower tokens from the site's", electTokenCommand()),
		group("model", "Try ONNX models", modelRunCommand()),
		group("anomaly", "Train and try models for the anomaly function", anomalyTrainCommand(), anomalyScoreCommand()),
		group("scheduler", "Train and compare the scheduler-proxy's policies", schedulerTrainCommand(), schedulerEvalCommand()))
	for _, s := range services {
		root.AddCommand(s.command())
	}
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if cmd, err := root.ExecuteContextC(ctx); err != nil {
		printFailure(cmd, err)
		return 1
	}
	return 0
}

// group holds subcommands. Unlike cobra's default, it fails on an unknown one.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

func printJSON[T any](cmd *cobra.Command, result T) error {
	return json.NewEncoder(cmd.OutOrStdout()).Encode(result)
}

// printNotes writes what the user should know, but is no result.
func printNotes(cmd *cobra.Command, notes ...string) {
	for _, note := range notes {
		fmt.Fprintln(cmd.ErrOrStderr(), "note:", note)
	}
}
