package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/runtime/host"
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
	case call.workflow || c.HasWorkflow(name):
		return base.JoinPath("workflow", name).String(), nil
	}
	return base.JoinPath("function", name).String(), nil
}
