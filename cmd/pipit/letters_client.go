package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/listen"
)

// bridgeClient is how a command reaches a running bridge.
type bridgeClient struct {
	config, url string
	asJSON      bool
}

func addBridgeFlags(cmd *cobra.Command) *bridgeClient {
	c := new(bridgeClient)
	addConfigFlag(cmd, &c.config)
	cmd.Flags().StringVar(&c.url, "url", "", "the bridge's `URL` (default bridge.url, or else http://127.0.0.1:8083)")
	cmd.Flags().BoolVar(&c.asJSON, "json", false, "print the result as JSON")
	return c
}

func askBridge[T bridge.Letter | []bridge.Letter | bridge.Affected](cmd *cobra.Command, client *bridgeClient, method, path string) (result T, _ error) {
	c, err := optionalConfig(cmd, client.config, "bridge")
	if err != nil {
		return result, err
	}
	base := strings.TrimRight(cmp.Or(client.url, c.Bridge.URL, localURL(c, "127.0.0.1:8083")), "/")
	req, err := http.NewRequestWithContext(cmd.Context(), method, base+path, nil)
	if err = cmp.Or(listen.CheckURL("the bridge's URL", base), err); err != nil {
		return result, err
	}
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	patient, err := c.HTTPClient(10 * time.Minute) // replaying them all takes an fsync for each
	if err != nil {
		return result, err
	}
	resp, err := patient.Do(req)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return result, fmt.Errorf("cannot reach the bridge at %s: %w; start it, or name it with --url", base, failed.Err)
	}
	defer func() { _ = resp.Body.Close() }()
	answer := json.NewDecoder(io.LimitReader(resp.Body, 128<<20))
	var refusal struct{ Error string }
	switch {
	case resp.StatusCode == http.StatusUnauthorized:
		return result, errors.New("the bridge needs its token; set PIPIT_TOKEN, or token in the configuration")
	case resp.StatusCode != http.StatusOK && answer.Decode(&refusal) == nil && refusal.Error != "":
		return result, errors.New(refusal.Error)
	case resp.StatusCode != http.StatusOK || answer.Decode(&result) != nil:
		return result, fmt.Errorf("%s answered %s, but not as a bridge does; check --url", base, resp.Status)
	}
	return result, nil
}

// change makes a request that replays or deletes, and prints how many it affected.
func (c *bridgeClient) change(cmd *cobra.Command, method, path, done string) error {
	affected, err := askBridge[bridge.Affected](cmd, c, method, path)
	if err != nil {
		return err
	} else if c.asJSON {
		return printJSON(cmd, affected)
	}
	_, err = fmt.Fprintln(cmd.OutOrStdout(), affected.Count, done)
	return err
}
