package main

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/bridgeclient"
	"github.com/pipit-fn/pipit/internal/listen"
)

// bridgeFlags say how a command reaches a running bridge.
type bridgeFlags struct {
	config, url string
	asJSON      bool
}

func addBridgeFlags(cmd *cobra.Command) *bridgeFlags {
	f := new(bridgeFlags)
	addConfigFlag(cmd, &f.config)
	cmd.Flags().StringVar(&f.url, "url", "", "the bridge's `URL` (default bridge.url, or else http://"+bridgeAddress+")")
	cmd.Flags().BoolVar(&f.asJSON, "json", false, "print the result as JSON")
	return f
}

// askBridge adds the way out to a failure.
func askBridge[T any](cmd *cobra.Command, f *bridgeFlags, ask func(*bridgeclient.Client) (T, error)) (result T, _ error) {
	c, err := optionalConfig(cmd, f.config, "bridge")
	if err != nil {
		return result, err
	}
	c.Bridge.URL = cmp.Or(f.url, c.Bridge.URL, localURL(c, bridgeAddress))
	client, err := bridgeclient.New(c)
	if err = cmp.Or(listen.CheckURL("the bridge's URL", c.Bridge.URL), err); err != nil {
		return result, err
	}
	result, err = ask(client)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return result, fmt.Errorf("cannot reach the bridge at %s: %w; start it, or name it with --url", c.Bridge.URL, failed.Err)
	}
	switch answer, ok := errors.AsType[*bridgeclient.AnswerError](err); {
	case ok && answer.Status == http.StatusUnauthorized:
		err = errors.New("the bridge needs its token; set PIPIT_TOKEN, or token in the configuration")
	case ok && answer.Cause == "":
		err = fmt.Errorf("%s: %w; check --url", c.Bridge.URL, err)
	}
	return result, err
}

// change makes a request that replays or deletes, and prints how many it affected.
func (f *bridgeFlags) change(cmd *cobra.Command, done string, ask func(*bridgeclient.Client) (bridge.Affected, error)) error {
	affected, err := askBridge(cmd, f, ask)
	if err != nil {
		return err
	} else if f.asJSON {
		return printJSON(cmd, affected)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), affected.Count, done)
	return err
}
