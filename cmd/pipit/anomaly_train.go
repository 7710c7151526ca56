package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/anomalyfit"
	"github.com/pipit-fn/pipit/internal/folder"
	"github.com/pipit-fn/pipit/internal/recording"
)

func anomalyTrainCommand() *cobra.Command {
	var rows int
	var options recording.Options
	var out string
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "train FILE.csv",
		Short:   "Fit a model on a recording of normal operation",
		Example: "  pipit anomaly train pump.csv --rows 400 --ignore shift --out pump.onnx",
		Args:    oneArgument("a CSV file"),
	}
	cmd.Flags().IntVar(&rows, "rows", 0, "fit on this many of the first rows (default all)")
	cmd.Flags().StringSliceVar(&options.Ignore, "ignore", nil, "leave these `columns` out")
	cmd.Flags().StringVar(&out, "out", "model.onnx", "the `file` to write")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if cmd.Flags().Changed("rows") && rows <= 0 {
			return fmt.Errorf("--rows is %d; want a positive number", rows)
		}
		switch {
		case out == "":
			return errors.New("--out is empty; name a file such as model.onnx")
		case folder.Same(args[0], out):
			return fmt.Errorf("--out would overwrite the recording %s", args[0])
		case isCSV(out):
			return fmt.Errorf("--out writes ONNX, so %s should end in .onnx", out)
		}
		r, err := recording.ReadFile(args[0], options)
		if err != nil {
			return err
		}
		printNotes(cmd, r.Notes...)
		if rows > r.Rows() {
			printNotes(cmd, fmt.Sprintf("--rows is %d, but the file has only %d", rows, r.Rows()))
		}
		rows = min(cmp.Or(rows, r.Rows()), r.Rows())
		model, err := anomalyfit.Fit(r, rows)
		if err != nil {
			return fmt.Errorf("%s: %w", args[0], err)
		}
		printNotes(cmd, model.Notes...)
		if err := folder.WriteFile(out, model.ONNX()); err != nil {
			return err
		}
		if asJSON {
			return printJSON(cmd, struct {
				Model     string   `json:"model"`
				Rows      int      `json:"rows"`
				Sensors   []string `json:"sensors"`
				Drifting  []string `json:"drifting"`
				Threshold float64  `json:"threshold"`
			}{out, rows, model.Sensors, model.Drifting, anomalyfit.Threshold})
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s: fitted on %d rows, threshold %g\nattributes: %s\n", out, rows, anomalyfit.Threshold, strings.Join(model.Sensors, ", "))
		if len(model.Drifting) > 0 {
			fmt.Fprintf(cmd.OutOrStdout(), "allowed to drift: %s\n", strings.Join(model.Drifting, ", "))
		}
		printNotes(cmd, fmt.Sprintf("to use it, put this in pipit.yaml: functions: [{name: anomaly, idempotent: true, settings: {model: %q}}]", out))
		return nil
	}
	return cmd
}
