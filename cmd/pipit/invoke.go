package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/builder"
	"github.com/pipit-fn/pipit/internal/scaffold"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/secure"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

// invocation is what the flags say of a call.
type invocation struct {
	config, url, data, file       string
	key, entity, stateKey, tenant string
	headers                       []string
	timeout                       time.Duration
	workflow, direct, asJSON      bool
}

func invokeCommand() *cobra.Command {
	var call invocation
	cmd := &cobra.Command{
		Use:   "invoke NAME|DIR [FILE]",
		Short: "Call a function or a workflow",
		Long: `Call a function or a workflow, through the scheduler-proxy or pipit dev.

The input is --data, or FILE, or standard input. Without any, a function that has
a folder gets the event.json there. A failure ends with status 1.`,
		Example: `  pipit invoke pump-health
  pipit invoke celsius --data '{"kelvin": 300}'
  pipit invoke celsius event.json --direct --url http://127.0.0.1:32001`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 2 && call.file == "" {
				call.file, args = args[1], args[:1]
			}
			return oneArgument("a name or a function's folder, and at most one file")(cmd, args)
		},
	}
	call.addRouteFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&call.workflow, "workflow", false, "NAME is a workflow, though the configuration does not list it")
	flags.StringVarP(&call.data, "data", "d", "", "the input")
	flags.StringVarP(&call.file, "file", "f", "", "read the input from this `file`, or - for standard input")
	flags.StringVar(&call.key, "key", "", "the idempotency key; a second call with it replays the first")
	flags.StringVar(&call.entity, "entity", "", "the `id` of the entity whose state is used")
	flags.StringVar(&call.stateKey, "state-key", "", "the `key` of a step's input")
	flags.StringArrayVarP(&call.headers, "header", "H", nil, "another header, as `'Name: value'`")
	flags.DurationVar(&call.timeout, "timeout", time.Minute, "how long to wait")
	flags.BoolVar(&call.asJSON, "json", false, "print the status, the provider and the answer as JSON")

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if call.timeout < time.Millisecond || call.timeout > 24*time.Hour {
			return fmt.Errorf("--timeout is %s; want from 1ms to 24h", call.timeout)
		}
		name, sample := args[0], ""
		if f, err := builder.InFolder(name); err == nil {
			call.config = configBeside(cmd, call.config, name)
			name, sample = f.Name(), filepath.Join(name, scaffold.SampleEvent)
		} else if f, err := builder.InFolder("."); err == nil && f.Name() == name {
			sample = scaffold.SampleEvent
		}
		got, err := call.send(cmd, name, func() ([]byte, error) { return call.input(cmd, sample) })
		if err != nil {
			return err
		}
		return call.show(cmd, got)
	}
	return cmd
}

// addRouteFlags adds those that say how a function is reached.
func (call *invocation) addRouteFlags(cmd *cobra.Command) {
	addConfigFlag(cmd, &call.config)
	flags := cmd.Flags()
	flags.StringVar(&call.url, "url", "", "the proxy's `URL` (default proxy.url, or else that of pipit dev)")
	flags.BoolVar(&call.direct, "direct", false, "--url is the function's own, with no proxy before it")
	flags.StringVar(&call.tenant, "tenant", "", "the broker's tenant (default broker.tenant)")
}

// reply is a response that has been read.
type reply struct {
	code   int
	status string
	header http.Header
	body   []byte
}

// send asks for the input once it knows where that goes.
func (call invocation) send(cmd *cobra.Command, name string, input func() ([]byte, error)) (reply, error) {
	c, err := optionalConfig(cmd, call.config, "broker", "proxy", "workflows")
	if err != nil {
		return reply{}, err
	}
	client, err := c.HTTPClient(call.timeout + time.Second) // so that the far side's timeout, which says more, strikes first
	if err != nil {
		return reply{}, err
	}
	req, err := call.request(cmd, c, name, input)
	if err != nil {
		return reply{}, err
	}
	resp, err := client.Do(req)
	if failure, ok := errors.AsType[*url.Error](err); ok && !failure.Timeout() && cmd.Context().Err() == nil {
		return reply{}, fmt.Errorf("%w; start pipit dev, or name a proxy with --url", err)
	} else if err != nil {
		return reply{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := readAll(resp.Body, "the answer")
	if resp.StatusCode/100 != 2 {
		body = secure.Redact(body, c.Token)
	}
	return reply{resp.StatusCode, resp.Status, resp.Header, body}, err
}

// failure returns nil for an answer that is a success.
func (r reply) failure() error {
	if r.code/100 == 2 {
		return nil
	}
	return fmt.Errorf("%s: %.2000s", r.status, cmp.Or(host.Cause(r.body), strings.TrimSpace(string(r.body)), "no cause was given"))
}

func (call invocation) show(cmd *cobra.Command, r reply) error {
	failure, body := r.failure(), r.body
	if call.asJSON {
		return errors.Join(failure, printJSON(cmd, newResult(r)))
	}
	if failure != nil {
		return failure
	}
	if r.code == http.StatusNoContent {
		printNotes(cmd, "the function skipped, with no output")
	} else if kind := r.header.Get("Content-Type"); (strings.HasPrefix(kind, "text/") || json.Valid(body)) && !bytes.HasSuffix(body, []byte("\n")) {
		body = append(body, '\n')
	}
	_, err := cmd.OutOrStdout().Write(body)
	return err
}

// result is an answer, for --json. Body is JSON as it came, and any other answer a string.
type result struct {
	Status     int             `json:"status"`
	Provider   string          `json:"provider,omitempty"`
	Instance   string          `json:"instance,omitempty"`
	Cold       bool            `json:"cold"`
	Replayed   bool            `json:"replayed"`
	DurationMs float64         `json:"durationMs"`
	Body       json.RawMessage `json:"body,omitempty"`
}

func newResult(got reply) result {
	get, body := got.header.Get, got.body
	r := result{
		Status: got.code, Provider: get(proxy.HeaderProvider), Instance: get(host.HeaderInstance),
		Cold: get(host.HeaderCold) == "true", Replayed: get(host.HeaderReplayed) != "", Body: body,
	}
	_ = json.Unmarshal([]byte(get(host.HeaderDuration)), &r.DurationMs) // zero if the function is not ours
	if len(body) > 0 && !json.Valid(body) {
		r.Body, _ = json.Marshal(string(body)) // strings always encode
	}
	return r
}
