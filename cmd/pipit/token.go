package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

func electTokenCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use: "elect", Short: "Print the token with which a function asks Elect where its state goes", Args: cobra.NoArgs,
		Long: `Print the token with which a function asks Elect where its state goes. Give it to
functions as PIPIT_STATE_ELECT_TOKEN. It is derived from the site's token, changes
with it, and opens nothing else.`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			c, err := optionalConfig(cmd, path)
			if err != nil {
				return err
			} else if c.Token == "" {
				return errors.New("there is no token to derive it from; set PIPIT_TOKEN, or token in the configuration")
			}
			_, err = fmt.Fprintln(cmd.OutOrStdout(), elect.FunctionToken(c.Token))
			return err
		},
	}
	addConfigFlag(cmd, &path)
	return cmd
}
