package main

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/builder"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/dev"
	"github.com/pipit-fn/pipit/internal/folder"
)

const devAddress = "127.0.0.1:8080"

func devURL(c config.Config) string { return localURL(c, devAddress) }

func devCommand() *cobra.Command {
	var options dev.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "dev [DIR]",
		Short: "Run the whole stack in one process, with a simulated casting line",
		Long: `Run the whole stack in one process, over the real protocols on loopback.

With DIR, the function there runs too, and is rebuilt on save. If it takes
entities, it follows every machine unless a trigger says otherwise.

A broker, Redis or machine in pipit.yaml replaces the embedded one. The run ends
with a summary, and with status 1 if any sample was lost.`,
		Example:           "  pipit dev\n  pipit dev pump-health\n  pipit dev --for 10s --json\n  pipit dev --replay recording.csv --speed 100",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeFolder,
	}
	service := addServiceFlags(cmd, devAddress)
	addConsoleHostFlag(cmd, &options.ConsoleHosts)
	flags := cmd.Flags()
	flags.StringVar(&options.Replay.Path, "replay", "", "play this CSV `file` in place of the casting line, and end with it")
	flags.Float64Var(&options.Replay.Speed, "speed", 1, "play the replay this many times faster")
	flags.StringSliceVar(&options.Replay.Ignore, "ignore", nil, "leave these `columns` out of the replay")
	flags.StringVar(&options.Verdicts, "verdicts", "", "write a line of JSON for each window's verdict to this `file`")
	flags.DurationVar(&options.For, "for", 0, "end the run after this long")
	flags.BoolVar(&asJSON, "json", false, "print the summary as JSON, and all else to standard error")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		switch speed := options.Replay.Speed; {
		case !(speed > 0) || math.IsInf(speed, 0):
			return fmt.Errorf("--speed is %v; want a positive number", speed)
		case options.Replay.Path == "" && flags.Changed("replay"):
			return errors.New("--replay is empty; name a CSV file")
		case options.Replay.Path == "" && (flags.Changed("speed") || flags.Changed("ignore")):
			return errors.New("--speed and --ignore are for a replay; name its file with --replay")
		case folder.Same(options.Verdicts, options.Replay.Path):
			return fmt.Errorf("--verdicts would overwrite the recording %s", options.Replay.Path)
		case isCSV(options.Verdicts), strings.EqualFold(filepath.Ext(options.Verdicts), ".onnx"):
			return fmt.Errorf("--verdicts writes lines of JSON, so %s should end in .jsonl", options.Verdicts)
		case flags.Changed("for") && options.For <= 0:
			return fmt.Errorf("--for is %s; want a positive duration", options.For)
		}
		if len(args) == 1 {
			if options.Function, err = builder.InFolder(args[0]); err != nil {
				return err
			}
			service.config = configBeside(cmd, service.config, args[0])
		}
		options.Config, err = optionalConfig(cmd, service.config, "broker", "state", "proxy", "bridge", "machines", "triggers", "functions", "workflows")
		if err != nil {
			return err
		}
		options.Listen = service.listenOptions(options.Config)
		options.Logger, options.Live, options.Log = newLogger(cmd, slog.LevelWarn), cmd.OutOrStdout(), cmd.ErrOrStderr()
		if asJSON {
			options.Live = cmd.ErrOrStderr()
		}
		summary, err := dev.Run(cmd.Context(), options)
		if summary == nil {
			return err
		}
		if asJSON {
			err = errors.Join(err, printJSON(cmd, summary))
		} else {
			fmt.Fprintf(cmd.OutOrStdout(), "\n%s\n", summary)
		}
		if summary.Lost != 0 {
			err = errors.Join(err, fmt.Errorf("%d samples did not reach the function", summary.Lost))
		}
		return err
	}
	return cmd
}
