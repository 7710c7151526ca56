package anomaly

import (
	"context"
	"fmt"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const stateVersion = 1

// state is kept for each machine: its newest window's stamp and result, and the rows up to its end.
type state struct {
	Version int          `json:"version"`
	Stamp   ngsild.Stamp `json:"stamp"`
	Last    Result       `json:"last"`
	History
}

func loadState(ctx context.Context) (*state, error) {
	s, err := faas.State[state](ctx)
	switch {
	case err != nil:
		return nil, err
	case s.Version > stateVersion:
		return nil, fmt.Errorf("the machine's stored state has format version %d and this function reads %d; update it", s.Version, stateVersion)
	}
	s.Version = stateVersion
	return s, nil
}
