package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/functions/alarm"
)

func alarmCommand() *cobra.Command {
	acknowledge := alarmAction(alarm.Acknowledge, "Say that someone has seen an alarm")
	acknowledge.Aliases = []string{"ack"}
	return group("alarm", "Acknowledge or clear an alarm", acknowledge, alarmAction(alarm.Clear, "End an alarm; it is raised again if its cause lasts"))
}

func alarmAction(action alarm.Action, about string) *cobra.Command {
	call, command := invocation{timeout: time.Minute}, alarm.Command{Action: action}
	cmd := &cobra.Command{
		Use: string(action) + " ALARM", Short: about, Args: oneArgument("an alarm's id"),
		Example: fmt.Sprintf("  pipit alarm %s urn:ngsi-ld:Machine:caster-1:anomaly:alarm --note 'Nozzle changed'", action),
	}
	call.addRouteFlags(cmd)
	flags := cmd.Flags()
	flags.IntVar(&command.Incident, "incident", 0, "act only if the alarm is still at the incident with this `number`")
	flags.StringVar(&command.By, "by", "", "who does it (default your login name)")
	flags.StringVar(&command.Note, "note", "", "a note to keep with the alarm")
	flags.BoolVar(&call.asJSON, "json", false, "print the alarm as JSON")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		command.Alarm, command.By = args[0], cmp.Or(command.By, loginName())
		body, err := json.Marshal(command)
		if err != nil {
			return err
		}
		got, err := call.send(cmd, alarm.Name, func() ([]byte, error) { return body, nil })
		if err != nil {
			return err
		} else if err := got.failure(); err != nil {
			return err
		}
		a, err := alarm.Parse(got.body)
		if err != nil {
			return fmt.Errorf("the function answered %s, but not with an alarm: %w", got.status, err)
		}
		if call.asJSON {
			return printJSON(cmd, a)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s: incident %d (%s) is %s\n", a.ID, a.Incident, a.Cause, a.Status)
		return err
	}
	return cmd
}
