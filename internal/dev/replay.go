package dev

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/anomalyfit"
	"github.com/pipit-fn/pipit/internal/anomalyscore"
	"github.com/pipit-fn/pipit/internal/machine"
	"github.com/pipit-fn/pipit/internal/recording"
)

// trainingRows is how many of a recording's first rows are taken as normal.
const trainingRows = 400

// Replay is a recording to play in place of the casting line.
type Replay struct {
	Path string
	// Speed is how many times faster than recorded it is played. The default is 1.
	Speed float64
	// Ignore names columns to leave out.
	Ignore []string
}

// prepareReplay reads the recording and, unless a model is configured, fits one. It also
// returns the rows in a window.
func (s *stack) prepareReplay() (_ machine.Machine, window int, _ error) {
	r, err := recording.ReadFile(s.Replay.Path, recording.Options{Ignore: s.Replay.Ignore})
	if err != nil {
		return machine.Machine{}, 0, err
	}
	for _, text := range r.Notes {
		s.notef("%s", text)
	}
	interval, ok := r.Interval()
	if !ok {
		interval = time.Second
		s.notef("the rows have no times that advance; taking them to be a second apart")
	}
	nanoseconds := float64(interval) / cmp.Or(s.Replay.Speed, 1)
	if nanoseconds > float64(time.Hour) {
		return machine.Machine{}, 0, fmt.Errorf("the rows of %s are %s apart, which is over an hour at this speed; raise --speed", s.Replay.Path, interval)
	}
	period := time.Duration(nanoseconds).Round(2 * time.Microsecond) // so that half of it is whole, too
	if period < gateway.MinSampling {
		period = gateway.MinSampling
		s.notef("playing a row every %s, the fastest that the gateway samples", period)
	}

	if window, err = s.replayModel(r); err != nil {
		return machine.Machine{}, 0, fmt.Errorf("%s: %w", s.Replay.Path, err)
	}
	s.notef("playing %d rows, which takes %s", r.Rows(), (period * time.Duration(r.Rows())).Round(100*time.Millisecond))
	s.replayed = r
	return machine.Replay(r, period), window, nil
}

// replayModel makes sure of a model for the recording. It returns a length of window
// whose verdict is that of its last row.
func (s *stack) replayModel(r *recording.Recording) (window int, err error) {
	settings := s.ownSettings(anomaly.Name)
	if path := settings["model"]; path != "" {
		s.notef("scoring with the configured model %s", path)
	} else if settings["model"], err = s.fit(r); err != nil {
		return 0, err
	}
	if s.Function != nil { // which may take the prebuilt one's place, with models of its own kind
		return anomalyfit.Recent, nil
	}
	model, err := anomaly.Load(settings["model"], func(name string) string { return settings[name] })
	if err != nil {
		return 0, err
	}
	for _, text := range model.Notes() {
		s.notef("%s", text)
	}
	_, err = anomalyscore.Columns(r, model)
	return min(model.MinRows(), anomalyfit.Recent), err
}

// fit returns the path of a model that lasts as long as the stack.
func (s *stack) fit(r *recording.Recording) (string, error) {
	model, err := anomalyfit.Fit(r, trainingRows)
	if err != nil {
		return "", err
	}
	for _, text := range model.Notes {
		s.notef("%s", text)
	}
	s.notef("fitted a model of %d sensors on the first %d rows", len(r.Sensors), min(trainingRows, r.Rows()))
	path := filepath.Join(s.data, "replay.onnx")
	return path, os.WriteFile(path, model.ONNX(), 0o600)
}

func (s *stack) notef(format string, args ...any) { fmt.Fprintf(s.Live, "note: "+format+"\n", args...) }
