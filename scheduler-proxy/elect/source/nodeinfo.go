package source

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

// NodeInfo is a service with the routes of Skylark's NodeInfo, such as another Elect.
type NodeInfo struct {
	url, token string
	client     *http.Client
	answer     []byte // that topology was read from
	topology   *elect.Topology
}

// NewNodeInfo returns the source for a service's URL.
func NewNodeInfo(url string, access Access) (*NodeInfo, error) {
	url, err := baseURL("NodeInfo", url)
	if err != nil {
		return nil, err
	}
	return &NodeInfo{url: url, token: access.Token, client: newClient(access.TLS)}, nil
}

// Read implements [Source].
func (n *NodeInfo) Read(ctx context.Context) (*elect.Topology, error) {
	route := n.url + "/current-topology"
	answer, header, err := get(ctx, n.client, route, n.token, maxSize)
	if err != nil {
		return nil, err
	}
	if n.topology == nil || !bytes.Equal(answer, n.answer) {
		topology, err := elect.Parse(answer)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", route, err)
		}
		n.answer, n.topology = answer, topology
	}
	if header.Get(elect.HeaderStale) == "true" {
		return n.topology, fmt.Errorf("%s is %w; see that service's /status", route, ErrOutdated)
	}
	return n.topology, nil
}

// Head asks for the name of the local node. The service may be starting too, so
// while it cannot be reached, Head tries again for some seconds.
func (n *NodeInfo) Head(ctx context.Context) (string, error) {
	const attempts = 10
	type node struct {
		Name string `json:"node_name"`
	}
	route := n.url + "/local-node-info"
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for failures := 1; ; failures++ {
		local, err := getJSON[node](ctx, n.client, route, n.token, 1<<20)
		if _, unreachable := errors.AsType[*url.Error](err); unreachable && failures < attempts && backoff.Wait(ctx, failures) {
			continue
		}
		name := strings.TrimSpace(local.Name)
		if err == nil && name == "" {
			err = fmt.Errorf(`%s gives no "node_name"`, route)
		}
		return name, err
	}
}
