package flow

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"github.com/pipit-fn/pipit/runtime/host/elector"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

// atlas asks Elect what it costs to bring state to each node. A nil one has none to ask.
type atlas struct {
	client *elector.Client
	head   string
}

func newAtlas(config Config) (*atlas, error) {
	client, err := elector.New(config.State.Elect, config.Token, config.State.TLS.CA)
	if client == nil {
		return nil, err
	}
	return &atlas{client, config.State.Node}, nil
}

func (a *atlas) close() {
	if a != nil {
		a.client.Close()
	}
}

func (a *atlas) ask(ctx context.Context, query url.Values) (placement elect.Placement, _ error) {
	answer, err := a.client.Get(ctx, "placement", query)
	if err != nil {
		return placement, err
	} else if answer.Status != http.StatusOK {
		return placement, fmt.Errorf("it answered %d: %s", answer.Status, causeIn([]byte(answer.Body)))
	}
	if err := json.Unmarshal([]byte(answer.Body), &placement); err != nil || len(placement.Nodes) != len(query["node"]) {
		return elect.Placement{}, errors.New("its answer is not a placement")
	}
	return placement, nil
}
