package console

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"time"
	"unicode/utf8"

	"github.com/pipit-fn/pipit/functions/wildfire"
	"github.com/pipit-fn/pipit/internal/console/sample"
	"github.com/pipit-fn/pipit/runtime/host/workload"
	"github.com/pipit-fn/pipit/runtime/skylark"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

type runRow struct {
	ID     string          `json:"id"`
	Status proxy.RunStatus `json:"status"`
	Entity string          `json:"entity,omitempty"`
	Began  time.Time       `json:"began"`
	Ended  time.Time       `json:"ended,omitzero"`
}

func rowOf(run proxy.Run) runRow { return runRow{run.ID, run.Status, run.Entity, run.Began, run.Ended} }

func (c *Console) runs(r request) ([]runRow, error) {
	runs, err := c.Proxy.Runs(r.Context(), r.param("workflow"))
	rows := []runRow{}
	for _, run := range runs {
		rows = append(rows, rowOf(run))
	}
	return rows, err
}

type runReport struct {
	runRow
	Workflow string `json:"workflow"`
	Error    string `json:"error,omitempty"`
	Resumed  int    `json:"resumed"`
	Steps    []step `json:"steps"`
	// Output is empty if it is no text, or has stayed in state under OutputKey.
	Output      string `json:"output,omitempty"`
	OutputBytes int    `json:"outputBytes"`
	OutputKey   string `json:"outputKey,omitempty"`
	// Fire is set if the output is the wildfire workflow's, and Pictured if its image is at hand.
	Fire     *wildfire.Report `json:"fire,omitempty"`
	Pictured bool             `json:"pictured"`
}

type step struct {
	proxy.RunStep
	// WroteTo has the addresses in its key.
	WroteTo []string `json:"wroteTo"`
}

func (c *Console) run(r request) (runReport, error) {
	run, err := c.Proxy.FindRun(r.Context(), r.param("id"))
	report := runReport{
		runRow: rowOf(run), Workflow: run.Workflow, Error: r.site.secrets.cut(run.Error, maxLine), Resumed: run.Resumed, Steps: []step{},
		OutputBytes: len(run.Output), OutputKey: run.OutputKey, Fire: fireIn(run),
	}
	for _, s := range run.Steps {
		keys, _ := skylark.ParseKeys(s.Key) // the last step has none
		one := step{s, []string{}}
		for _, key := range keys {
			one.WroteTo = append(one.WroteTo, key.Storage)
		}
		report.Steps = append(report.Steps, one)
	}
	if utf8.Valid(run.Output) {
		report.Output = r.site.secrets.document(run.Output)
	}
	report.Pictured = report.Fire != nil && c.pictures.find(report.Fire.Digest) != nil
	return report, err
}

// fireIn returns a run's report without its outlines, or nil if it has none.
func fireIn(run proxy.Run) *wildfire.Report {
	var report wildfire.Report
	if json.Unmarshal(run.Output, &report) != nil || report.Digest == "" || report.Detections == nil || min(report.Width, report.Height) <= 0 {
		return nil
	}
	report.Geometry = nil
	for _, list := range [][]wildfire.Detection{report.Detections, report.Rejected} {
		for i := range list {
			list[i].Geometry = nil
		}
	}
	return &report
}

// startRun runs a workflow on the request's body, or on the sample that it names. A run that fails is no error: its record says why.
func (c *Console) startRun(r request) (runRow, error) {
	release, ok := take(c.heavy)
	if !ok {
		return runRow{}, refuse(http.StatusTooManyRequests, "the console takes one image at a time; try again in a moment")
	}
	defer release()
	input, err := inputOf(r)
	if err != nil {
		return runRow{}, err
	}
	run, err := c.Proxy.Execute(context.WithoutCancel(r.Context()), proxy.RunRequest{Workflow: r.param("workflow"), Body: input})
	if run.ID != "" && run.Status != "" {
		err = nil
	}
	return rowOf(run), err
}

func inputOf(r request) ([]byte, error) {
	if name := r.param("sample"); name != "" {
		input, err := sample.Generate(name, uint64(time.Now().UnixNano()))
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "%v", err)
		}
		return input, nil
	} else if r.ContentLength > workload.MaxBody {
		return nil, badBody(&http.MaxBytesError{Limit: workload.MaxBody})
	}
	input, err := io.ReadAll(http.MaxBytesReader(r.w, r.Body, workload.MaxBody))
	if err != nil {
		return nil, badBody(err)
	}
	return input, nil
}
