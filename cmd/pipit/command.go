package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	commands "github.com/pipit-fn/pipit/gateway/command"
	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// order is what the flags say of a command to a machine.
type order struct {
	config, url, by string
	within          time.Duration
	asJSON          bool
}

func commandCommand() *cobra.Command {
	var o order
	cmd := &cobra.Command{
		Use:   "command MACHINE NAME [VALUE...]",
		Short: "Have a machine run one of the commands that it lists",
		Long: `Issue a command through the broker, and wait for the gateway's outcome.

The status is 0 only if the command is done. One whose outcome is unknown may have run.`,
		Example: `  pipit command urn:ngsi-ld:Machine:caster-1 halt
  pipit command urn:ngsi-ld:Machine:caster-1 speed 1.5 --within 3s
  pipit command urn:ngsi-ld:Machine:press-2 offset -- -0.5`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("give a machine's entity and a command's name; see " + cmd.CommandPath() + " --help")
			}
			return nil
		},
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              o.run,
	}
	addConfigFlag(cmd, &o.config)
	flags := cmd.Flags()
	flags.StringVar(&o.url, "url", "", "the broker's `URL` (default broker.url, or else that of pipit dev)")
	flags.StringVar(&o.by, "by", "", "who issues it (default your login name)")
	flags.DurationVar(&o.within, "within", 5*time.Second, "it is not run later than this, nor after the command's own life")
	flags.BoolVar(&o.asJSON, "json", false, "print the outcome as JSON")
	return cmd
}

var notInAnID = regexp.MustCompile(`[^\pL\pN._-]+`)

func (o *order) run(cmd *cobra.Command, args []string) error {
	if o.within <= 0 || o.within > time.Hour {
		return fmt.Errorf("--within is %s; want up to 1h", o.within)
	}
	c, err := optionalConfig(cmd, o.config, "broker")
	if err != nil {
		return err
	}
	broker, err := o.reach(cmd.Context(), c)
	if err != nil {
		return fmt.Errorf("nothing was issued: %w", err)
	}
	defer broker.Close()
	now := time.Now()
	issued := ngsild.Command{
		Machine: args[0], Name: args[1], Arguments: args[2:], ID: strings.ToLower(rand.Text()[:16]), IssuedAt: now, Deadline: now.Add(o.within),
	}
	e, err := issued.Entity(fmt.Sprintf("operator:%.64s", notInAnID.ReplaceAllString(cmp.Or(o.by, loginName()), "-")))
	if err != nil {
		return err
	}
	outcome, err := issue(cmd.Context(), broker, issued, e)
	if err != nil {
		return err
	}

	if o.asJSON {
		err = printJSON(cmd, outcome)
	} else if outcome.Status == commands.Done {
		fmt.Fprintln(cmd.OutOrStdout(), strings.Join(append([]string{issued.Name + ": done"}, outcome.Outputs...), "\n"))
		if outcome.Cause != "" {
			printNotes(cmd, outcome.Cause)
		}
	}
	if outcome.Status != commands.Done {
		return fmt.Errorf("%s: %s: %s", issued.Name, outcome.Status, outcome.Cause)
	}
	return err
}

// issue writes a command until the broker has it, which is safe as it keeps its id, and waits for its outcome.
func issue(ctx context.Context, broker *ngsild.Client, c ngsild.Command, e ngsild.Entity) (commands.Outcome, error) {
	const lookEvery, lateness = 20 * time.Millisecond, 3 * time.Second
	waiting, cancel := context.WithDeadline(ctx, c.Deadline.Add(lateness))
	defer cancel()
	cause := "no gateway has answered; check that the machine's is running, lists its commands and has this broker and tenant"
	for written := false; waiting.Err() == nil; backoff.Sleep(waiting, lookEvery) {
		if !written && time.Now().Before(c.Deadline) {
			err := broker.Replace(waiting, e)
			if errors.Is(err, ngsild.ErrInvalid) {
				return commands.Outcome{}, err
			}
			written = err == nil
		}
		if outcome, _ := commands.ReadOutcome(waiting, broker, e.ID, c.Name); outcome.ID == c.ID { // after a failure it looks again
			return outcome, nil
		} else if !written && !time.Now().Before(c.Deadline) {
			cause = "the broker did not confirm that it has the command"
		}
	}
	if ctx.Err() != nil {
		cause = "interrupted, and the command can still run until " + c.Deadline.Format(time.TimeOnly)
	}
	return commands.Outcome{ID: c.ID, Status: commands.Unknown, Cause: cause, At: time.Now().UTC()}, nil
}
