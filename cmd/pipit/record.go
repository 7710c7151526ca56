package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/recording"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// recorder is what the flags say of a recording.
type recorder struct {
	config, data, out string
	length            time.Duration
	asJSON            bool
}

// recorded is its summary.
type recorded struct {
	File    string `json:"file"`
	Machine string `json:"machine"`
	Rows    int    `json:"rows"`
	// Gaps counts the times at which rows may be missing.
	Gaps int `json:"gaps"`
	// Blanks counts them for each sensor that has any.
	Blanks map[string]int `json:"blanks"`
}

func recordCommand() *cobra.Command {
	var r recorder
	cmd := &cobra.Command{
		Use:   "record [MACHINE]",
		Short: "Record a configured machine as a CSV file, to train on or replay",
		Long: `Record a machine's sensors, with a row for each interval of the fastest. It needs no broker,
and can run beside the gateway. MACHINE is its entity, or the end of that, if there are several.`,
		Example: `  pipit record --for 1h --out normal.csv
  pipit record press-2 --out shift.csv`,
		Args: cobra.MaximumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions, RunE: r.run,
	}
	addConfigFlag(cmd, &r.config)
	flags := cmd.Flags()
	flags.StringVar(&r.out, "out", "", "the `file` to make")
	flags.DurationVar(&r.length, "for", 0, "how long to record (default until interrupted)")
	flags.StringVar(&r.data, "data", config.DefaultData, "the gateway's `folder`, for its certificate")
	flags.BoolVar(&r.asJSON, "json", false, "print the summary as JSON")
	_ = cmd.MarkFlagRequired("out") // fails only for a flag that does not exist
	return cmd
}

func (r *recorder) run(cmd *cobra.Command, args []string) error {
	ctx := cmd.Context()
	if cmd.Flags().Changed("for") {
		if r.length <= 0 {
			return fmt.Errorf("--for is %s; want a time such as 1h", r.length)
		}
		var stop context.CancelFunc
		ctx, stop = context.WithTimeout(ctx, r.length)
		defer stop()
	}
	c, err := config.Load(r.config, "machines")
	if err != nil {
		return err
	}
	m, err := chooseMachine(c.Machines, strings.Join(args, ""))
	if err != nil {
		return err
	}
	summary, err := r.record(ctx, m, newLogger(cmd, slog.LevelInfo))
	if err != nil {
		return err
	}
	if r.asJSON {
		return printJSON(cmd, summary)
	}
	for _, s := range m.Sensors {
		if n := summary.Blanks[s.Attribute]; n > 0 {
			printNotes(cmd, fmt.Sprintf("%s has no good value in %d rows, which are blank", s.Attribute, n))
		}
	}
	_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: %d rows of %d sensors; gaps: %d\n", r.out, summary.Rows, len(m.Sensors), summary.Gaps)
	return err
}

func (r *recorder) record(ctx context.Context, m gateway.Machine, logger *slog.Logger) (recorded, error) {
	summary := recorded{File: r.out, Machine: m.Entity, Blanks: map[string]int{}}
	file, err := os.OpenFile(r.out, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return summary, fmt.Errorf("%s exists, and a recording cannot be made again; choose another name", r.out)
	} else if err != nil {
		return summary, err
	}
	var sensors []string
	for _, s := range m.Sensors {
		sensors = append(sensors, s.Attribute)
	}
	rows, lastGap := recording.NewWriter(file, sensors), ""
	err = gateway.Watch(ctx, m, r.data, logger, func(windows []ngsild.Window) error {
		gap := windows[0].Gap
		if gap != "" && gap != lastGap {
			summary.Gaps++
			logger.Warn("rows may be missing", "afterRow", rows.Rows, "cause", gap)
		}
		lastGap = gap
		return rows.Write(windows)
	})
	if err = errors.Join(err, file.Sync(), file.Close()); rows.Rows == 0 {
		return summary, errors.Join(err, os.Remove(r.out))
	} else if err != nil {
		return summary, fmt.Errorf("%w; what was recorded before is in %s", err, r.out)
	}
	for i, n := range rows.Blanks {
		if n > 0 {
			summary.Blanks[sensors[i]] = n
		}
	}
	summary.Rows = rows.Rows
	return summary, nil
}

// chooseMachine finds the one whose entity is or ends in name.
func chooseMachine(all []gateway.Machine, name string) (gateway.Machine, error) {
	if len(all) == 0 {
		return gateway.Machine{}, errors.New("no machine is configured; add one under machines, as pipit browse prints it")
	}
	found := slices.DeleteFunc(slices.Clone(all), func(m gateway.Machine) bool {
		return name != "" && m.Entity != name && !strings.HasSuffix(m.Entity, ":"+name)
	})
	if len(found) == 1 {
		return found[0], nil
	}
	var entities []string
	for _, m := range all {
		entities = append(entities, m.Entity)
	}
	return gateway.Machine{}, fmt.Errorf("name one of the configured machines: %s", strings.Join(entities, ", "))
}
