// Package firerun runs the wildfire workflow in one process: each step as an instance
// of its function, with their Skylark state in an embedded Redis, and their alerts in an embedded broker.
package firerun

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"time"

	"github.com/alicebob/miniredis/v2"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/functions/wildfire"
	"github.com/pipit-fn/pipit/functions/wildfire/detect"
	"github.com/pipit-fn/pipit/functions/wildfire/filter"
	"github.com/pipit-fn/pipit/functions/wildfire/preprocess"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Setting names one setting of one step.
type Setting struct{ Step, Name string }

// Settings are those of all the steps.
type Settings map[Setting]string

// Workflow is the steps, started. It runs one image at a time.
type Workflow struct {
	settings  Settings
	steps     []host.Instance
	state     *state
	alerts    alerts
	outcome   alarm.Outcome
	broker    *ngsild.Client
	closeOpen func()
}

// Result is the outcome for one image.
type Result struct {
	wildfire.Report
	// Alert is the entity that the last step wrote, if there is fire.
	Alert *ngsild.Entity `json:"alert,omitempty"`
	// StateBytes has the size of each step's output, by the step's name.
	StateBytes map[string]int `json:"stateBytes"`
	Marks      wildfire.Marks `json:"-"`
}

// Start starts Redis and the steps, which load their models. Close it after use.
func Start(ctx context.Context, settings Settings, log io.Writer) (*Workflow, error) {
	redis, password := miniredis.NewMiniRedis(), rand.Text()
	redis.RequireAuth(password)
	if err := redis.StartAddr("127.0.0.1:0"); err != nil {
		return nil, fmt.Errorf("starting the embedded Redis: %w", err)
	}
	env, closeEnv, err := faasenv.Config{
		RedisURL: "redis://:" + password + "@" + redis.Addr(),
		Timeout:  time.Hour, // the user can interrupt
		Setting:  func(step, name string) string { return settings[Setting{step, name}] },
		Logger:   slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelError})), // failed calls are returned
	}.Open()
	if err != nil {
		redis.Close()
		return nil, err
	}
	w := &Workflow{settings: settings, state: &state{StepStore: env.Steps, redis: redis}, closeOpen: closeEnv}
	w.broker, err = ngsild.NewClient("http://embedded", &http.Client{Transport: &w.alerts})
	env.Steps, env.Broker = w.state, w.broker
	last := alarm.NewObserved(func(o alarm.Outcome) { w.outcome = o })
	for _, function := range []*faas.Function{preprocess.New(), filter.New(), detect.New(), last} {
		step := function.Instance(env)
		if w.steps = append(w.steps, step); err == nil {
			err = step.Start(ctx)
		}
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// Close stops Redis.
func (w *Workflow) Close() {
	w.closeOpen()
	w.state.redis.Close()
}

// Run takes an image file through the steps. A fire of which the webhook could not
// be told gives both its result and an error.
func (w *Workflow) Run(ctx context.Context, file []byte) (Result, error) {
	defer w.state.redis.FlushAll()
	w.state.sizes = map[string]int{}
	w.alerts.empty()
	key, err := call(ctx, w.steps[0], "", file)
	for _, step := range w.steps[1:3] {
		if err == nil {
			key, err = call(ctx, step, key, nil)
		}
	}
	if err != nil {
		return Result{}, err
	}
	var findings wildfire.Findings
	if data, err := w.state.peek(ctx, key); err != nil {
		return Result{}, err
	} else if err := findings.DecodeState(data); err != nil {
		return Result{}, err
	}
	result, err := w.conclude(ctx, key)
	result.StateBytes, result.Marks = w.state.sizes, findings.Marks
	return result, err
}

// conclude runs the last step on the findings under key.
func (w *Workflow) conclude(ctx context.Context, key string) (Result, error) {
	w.outcome = alarm.Outcome{}
	_, err := call(ctx, w.steps[3], key, nil)
	result := Result{Report: w.outcome.Report}
	if w.outcome.Alarm == "" {
		return result, err
	}
	alert, readErr := w.broker.Entity(ctx, w.outcome.Alarm)
	if readErr == nil {
		result.Alert = &alert
	}
	return result, cmp.Or(err, readErr)
}

// call returns the key of the step's output.
func call(ctx context.Context, step host.Instance, key string, body []byte) (string, error) {
	resp := step.Invoke(ctx, host.Request{Body: body, Header: func(name string) string {
		if name == host.HeaderStateKey {
			return key
		}
		return ""
	}})
	if resp.Status == http.StatusOK {
		return string(resp.Body), nil
	}
	if cause := host.Cause(resp.Body); cause != "" {
		return "", errors.New(cause)
	}
	return "", fmt.Errorf("a step answered with status %d", resp.Status)
}
