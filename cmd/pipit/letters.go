package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
)

func lettersCommand() *cobra.Command {
	return group("letters", "List, replay or delete the events that the bridge has given up on",
		lettersList(), lettersShow(),
		lettersChange("replay", "Deliver dead letters again, behind their entities' other events", http.MethodPost, "/replay", "queued again"),
		lettersChange("delete", "Delete dead letters", http.MethodDelete, "", "deleted"),
		lettersDiscard())
}

func lettersList() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the dead letters, oldest first", Args: cobra.NoArgs}
	client := addBridgeFlags(cmd)
	cmd.Flags().String("trigger", "", "only those of the trigger with this `name`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		letters, err := askBridge[[]bridge.Letter](cmd, client, http.MethodGet, "/letters"+triggerQuery(cmd))
		switch {
		case err != nil:
			return err
		case client.asJSON:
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
	client := addBridgeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		letter, err := askBridge[bridge.Letter](cmd, client, http.MethodGet, "/letters/"+url.PathEscape(args[0]))
		if err != nil {
			return err
		}
		out := json.NewEncoder(cmd.OutOrStdout())
		if !client.asJSON {
			out.SetIndent("", "  ")
		}
		return out.Encode(letter)
	}
	return cmd
}

func lettersChange(name, short, method, suffix, done string) *cobra.Command {
	cmd := &cobra.Command{
		Use: name + " (ID | --trigger NAME | --all)", Short: short, Args: cobra.MaximumNArgs(1),
		Example: fmt.Sprintf("  pipit letters %s 4be1c09a7d52f318\n  pipit letters %[1]s --trigger watch-caster", name),
	}
	client := addBridgeFlags(cmd)
	trigger := cmd.Flags().String("trigger", "", "all those of the trigger with this `name`")
	all := cmd.Flags().Bool("all", false, "all of them")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		path := "/letters" + suffix + triggerQuery(cmd)
		if many := *all || *trigger != ""; many == (len(args) == 1) || len(args) == 1 && args[0] == "" {
			return errors.New("give either a dead letter's id, or --trigger or --all; see " + cmd.CommandPath() + " --help")
		} else if !many {
			path = "/letters/" + url.PathEscape(args[0]) + suffix
		}
		return client.change(cmd, method, path, done)
	}
	return cmd
}

func lettersDiscard() *cobra.Command {
	cmd := &cobra.Command{
		Use: "discard TRIGGER", Short: "Delete the events that wait for a trigger that is no longer configured",
		Args: oneArgument("the removed trigger's name"),
	}
	client := addBridgeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return client.change(cmd, http.MethodDelete, "/removed/"+url.PathEscape(args[0]), "discarded")
	}
	return cmd
}

// triggerQuery passes on an empty name too, which the bridge refuses rather than take it for all.
func triggerQuery(cmd *cobra.Command) string {
	if flag := cmd.Flags().Lookup("trigger"); flag.Changed {
		return "?trigger=" + url.QueryEscape(flag.Value.String())
	}
	return ""
}
