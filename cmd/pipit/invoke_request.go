package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/textfile"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/workload"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

func (call invocation) request(cmd *cobra.Command, c config.Config, name string, input func() ([]byte, error)) (*http.Request, error) {
	if err := host.CheckName(name); err != nil {
		return nil, err
	}
	address, err := call.address(c, name)
	if err != nil {
		return nil, err
	}
	body, err := input()
	if err != nil {
		return nil, err
	}
	req, err := http.NewRequestWithContext(cmd.Context(), http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	for name, value := range map[string]string{
		host.HeaderIdempotencyKey: call.key, host.HeaderEntity: call.entity, host.HeaderStateKey: call.stateKey,
		host.HeaderTenant: cmp.Or(call.tenant, c.Broker.Tenant), host.HeaderTimeout: strconv.FormatInt(call.timeout.Milliseconds(), 10),
	} {
		if value = strings.TrimSpace(value); value != "" {
			req.Header.Set(name, value)
		}
	}
	if json.Valid(body) {
		req.Header.Set("Content-Type", "application/json")
	}
	if call.direct {
		req.Header.Set("X-Nuclio-Target", name) // for Nuclio's scale-from-zero proxy
	} else if c.Token != "" { // it is the proxy's, and no function's business
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for _, header := range call.headers {
		name, value, found := strings.Cut(header, ":")
		if !found {
			return nil, errors.New("a --header has no colon; write it like 'Name: value'") // it may be a secret
		}
		req.Header.Set(strings.TrimSpace(name), strings.TrimSpace(value))
	}
	return req, nil
}

func (call invocation) address(c config.Config, name string) (string, error) {
	base, err := url.Parse(cmp.Or(call.url, c.Proxy.URL, devURL(c)))
	switch {
	case err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https":
		return "", errors.New("the URL must look like http://127.0.0.1:8080")
	case call.direct && call.url == "":
		return "", errors.New("--direct needs the function's address in --url")
	case call.direct:
		return base.String(), nil
	case call.workflow || slices.ContainsFunc(c.Workflows, func(w proxy.Workflow) bool { return w.Name == name }):
		return base.JoinPath("workflow", name).String(), nil
	}
	return base.JoinPath("function", name).String(), nil
}

func (call invocation) input(cmd *cobra.Command, sample string) ([]byte, error) {
	path := call.file
	switch given := cmd.Flags().Changed("data"); {
	case given && path != "":
		return nil, errors.New("give the input either in --data or in a file")
	case given:
		return []byte(call.data), nil
	case path == "-" || path == "" && redirected(cmd.InOrStdin()):
		if body, err := readInput(cmd); err != nil || len(body) > 0 || path == "-" {
			return body, err
		}
	}
	if _, err := os.Stat(sample); path == "" && err == nil && call.stateKey == "" {
		path = sample
	}
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	body, err := readAll(file, path)
	if err != nil || !strings.EqualFold(filepath.Ext(path), ".json") { // any other file goes byte for byte
		return body, err
	}
	text, err := textfile.Decode(body)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return []byte(text), nil
}

// readInput can be interrupted, and says that it waits: ssh and IDEs leave a pipe open.
func readInput(cmd *cobra.Command) ([]byte, error) {
	var body []byte
	read := make(chan error, 1)
	go func() {
		var err error
		body, err = readAll(cmd.InOrStdin(), "the input")
		read <- err
	}()
	for hint := time.After(time.Second); ; {
		select {
		case err := <-read:
			return body, err
		case <-hint:
			printNotes(cmd, "waiting for the end of standard input; --data or a file takes its place")
		case <-cmd.Context().Done():
			return nil, errors.New("interrupted; nothing was sent")
		}
	}
}

// redirected is false for a terminal, which would be waited on.
func redirected(input io.Reader) bool {
	file, ok := input.(*os.File)
	if !ok {
		return true
	}
	info, err := file.Stat()
	return err == nil && (info.Mode().IsRegular() || info.Mode()&os.ModeNamedPipe != 0)
}

func readAll(r io.Reader, what string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, workload.MaxBody+1))
	if len(data) > workload.MaxBody {
		return nil, fmt.Errorf("%s is over %d MiB", what, workload.MaxBody>>20)
	}
	return data, err
}
