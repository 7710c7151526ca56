package faas

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/runtime/host"
)

// inlineMark starts a step's committed output if that is the value itself. No key starts with it.
const inlineMark = '='

// join makes the call a step of the run that a header describes.
func (c *call) join(header string) error {
	c.run = new(host.Run)
	if err := json.Unmarshal([]byte(header), c.run); err != nil {
		return badInput(fmt.Errorf("the header %s does not describe a run: %w", host.HeaderRun, err))
	}
	if c.function().kind != host.KindStep {
		return badInput(fmt.Errorf("%s is not a step, so a workflow cannot run it; make it with faas.Step", c.scope.Function))
	}
	return nil
}

func (c *call) runID() string {
	if c.run == nil {
		return ""
	}
	return c.run.ID
}

// runSteps makes the call's one read and one write around run, and returns the new key.
func (c *call) runSteps(ctx context.Context, members []string, run func(inputs []host.StepInput) (host.StepOutput, error)) ([]byte, error) {
	committed, err := c.once(ctx, func() ([]byte, error) {
		inputs, err := c.readInputs(ctx, members)
		if err != nil {
			return nil, err
		}
		output, err := run(inputs)
		if err != nil {
			return nil, err
		}
		return c.writeOutput(ctx, output)
	})
	if err != nil { // a commit may have failed only in its answer, so the drafts stay
		c.report.Strays = c.report.Strays || len(c.drafts) > 0
		return nil, err
	}
	for _, draft := range c.drafts { // each race that it lost has left one
		if draft != string(committed) && c.instance.env.Steps.Discard(ctx, draft) != nil {
			c.report.Strays = true
		}
	}
	if value, inline := bytes.CutPrefix(committed, []byte{inlineMark}); inline {
		c.report.Inline = true
		return value, nil
	}
	began := time.Now()
	key, err := c.instance.env.Steps.Publish(ctx, c.scope.Function, string(committed))
	if c.report.WriteMs += millisecondsSince(began); err != nil {
		c.report.Strays = true
		return nil, fmt.Errorf("storing the output state: %w", err)
	}
	if strings.Count(key, ",") < bytes.Count(committed, []byte(",")) {
		c.report.Strays, c.report.Notes = true, append(c.report.Notes, "the second copy was lost before it had its key")
	}
	return []byte(key), nil
}

func (c *call) readInputs(ctx context.Context, members []string) ([]host.StepInput, error) {
	if c.stateKey == "" {
		c.report.ReadBytes = len(c.body)
		return slices.Repeat([]host.StepInput{{Value: c.body}}, len(members)), nil
	}
	began := time.Now()
	inputs, err := c.instance.env.Steps.Read(ctx, host.StepSource{Key: c.stateKey, Run: c.run}, members)
	c.report = host.StepReport{ReadMs: millisecondsSince(began), Unreadable: errors.Is(err, host.ErrUnreadable) && ctx.Err() == nil, Strays: c.report.Strays}
	for _, input := range inputs {
		c.report.ReadFrom, c.report.Local = input.Storage, input.Local
		c.report.ReadBytes += len(input.Value)
	}
	return inputs, err
}

// writeOutput returns what is to be committed: a key, or the last step's value.
func (c *call) writeOutput(ctx context.Context, output host.StepOutput) ([]byte, error) {
	if err := c.interrupted(); err != nil {
		return nil, err
	}
	own, has := output.Value, true
	if c.report.Bundled = output.Members != nil; c.report.Bundled {
		own, has = output.Members[c.scope.Function]
	}
	if c.run != nil && c.run.Last && has && len(own) <= host.MaxInline {
		return append([]byte{inlineMark}, own...), nil
	}
	output.Function, output.InputKey, output.Run = c.scope.Function, c.stateKey, c.run
	// Duplicates share the final key. If the output depends on state, only the
	// one whose state is committed may put it there.
	output.Draft = c.usedState()
	if c.key != "" {
		output.Origin = fmt.Sprintf("%q", []string{c.scope.Function, c.scope.Tenant, c.scope.Entity, c.key})
	}
	began := time.Now()
	receipt, err := c.instance.env.Steps.Write(ctx, output)
	c.report.Strays = c.report.Strays || receipt.Strays || err != nil
	if c.report.WriteMs = millisecondsSince(began); err != nil {
		return nil, fmt.Errorf("storing the output state: %w", err)
	}
	if output.Draft {
		c.drafts = append(c.drafts, receipt.Key)
	}
	c.report.Host, c.report.Notes, c.report.WroteBytes = receipt.Host, receipt.Notes, len(output.Value)
	for _, value := range output.Members {
		c.report.WroteBytes += len(value)
	}
	if c.report.PassedBytes = c.report.WroteBytes; has {
		c.report.PassedBytes = len(own)
	}
	return []byte(receipt.Key), nil
}

func millisecondsSince(began time.Time) float64 {
	return float64(time.Since(began).Microseconds()) / 1e3
}
