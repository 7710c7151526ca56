package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/bridgeclient"
)

func lettersCommand() *cobra.Command {
	return group("letters", "List, replay or delete the events that the bridge has given up on",
		lettersList(), lettersShow(),
		lettersChange("replay", "Deliver dead letters again, behind their entities' other events", "queued again", (*bridgeclient.Client).Replay),
		lettersChange("delete", "Delete dead letters", "deleted", (*bridgeclient.Client).Delete),
		lettersDiscard())
}

func lettersList() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the dead letters, oldest first", Args: cobra.NoArgs}
	flags := addBridgeFlags(cmd)
	trigger := cmd.Flags().String("trigger", "", "only those of the trigger with this `name`")
	cmd.PreRunE = checkTrigger
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		letters, err := askBridge(cmd, flags, func(c *bridgeclient.Client) ([]bridge.Letter, error) { return c.Letters(cmd.Context(), *trigger) })
		switch {
		case err != nil:
			return err
		case flags.asJSON:
			return printJSON(cmd, letters)
		case len(letters) == 0:
			printNotes(cmd, "there are no dead letters")
			return nil
		}
		w := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
		fmt.Fprintln(w, "ID\tFAILED\tTRIGGER\tENTITY\tERROR")
		for _, l := range letters { // quoted, as the error is a function's own text
			fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%.100q\n", l.ID, l.Failed.Format(time.RFC3339), l.Trigger, l.Entity, l.Error)
		}
		return w.Flush()
	}
	return cmd
}

func lettersShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show ID", Short: "Show a dead letter with its entity", Args: oneArgument("a dead letter's id")}
	flags := addBridgeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		letter, err := askBridge(cmd, flags, func(c *bridgeclient.Client) (bridge.Letter, error) { return c.Letter(cmd.Context(), args[0]) })
		if err != nil {
			return err
		}
		out := json.NewEncoder(cmd.OutOrStdout())
		if !flags.asJSON {
			out.SetIndent("", "  ")
		}
		return out.Encode(letter)
	}
	return cmd
}

func lettersChange(name, short, done string, change bridgeclient.Change) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " (ID | --trigger NAME | --all)", Short: short, Args: cobra.MaximumNArgs(1),
		Example: fmt.Sprintf("  pipit letters %s 4be1c09a7d52f318\n  pipit letters %[1]s --trigger watch-caster", name),
	}
	flags := addBridgeFlags(cmd)
	trigger := cmd.Flags().String("trigger", "", "all those of the trigger with this `name`")
	all := cmd.Flags().Bool("all", false, "all of them")
	cmd.PreRunE = checkTrigger
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		selection := bridgeclient.Selection{ID: append(args, "")[0], Trigger: *trigger, All: *all || *trigger != ""}
		if selection.All == (len(args) == 1) || len(args) == 1 && args[0] == "" {
			return errors.New("give either a dead letter's id, or --trigger or --all; see " + cmd.CommandPath() + " --help")
		}
		return flags.change(cmd, done, func(c *bridgeclient.Client) (bridge.Affected, error) { return change(c, cmd.Context(), selection) })
	}
	return cmd
}

func lettersDiscard() *cobra.Command {
	cmd := &cobra.Command{
		Use: "discard TRIGGER", Short: "Delete the events that wait for a trigger that is no longer configured",
		Args: oneArgument("the removed trigger's name"),
	}
	flags := addBridgeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.change(cmd, "discarded", func(c *bridgeclient.Client) (bridge.Affected, error) { return c.Discard(cmd.Context(), args[0]) })
	}
	return cmd
}

// checkTrigger refuses an empty name, as from a variable that is not set, which would stand for all.
func checkTrigger(cmd *cobra.Command, _ []string) error {
	if flag := cmd.Flag("trigger"); flag.Changed && flag.Value.String() == "" {
		return errors.New("--trigger is empty; name a trigger")
	}
	return nil
}
