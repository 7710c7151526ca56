package faasenv

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/skylark"
)

// stepStore puts steps' values in Skylark state, translating names to ids.
type stepStore struct{ state *skylark.Client }

func (s stepStore) Read(ctx context.Context, text string, members []string) ([]faas.StepInput, error) {
	values, err := s.read(ctx, text, members)
	if errors.Is(err, skylark.ErrBadKey) || errors.Is(err, skylark.ErrNotFound) {
		err = faas.Permanent(err)
	}
	return values, err
}

func (s stepStore) read(ctx context.Context, text string, members []string) ([]faas.StepInput, error) {
	key, err := skylark.ParseKey(text)
	if err != nil {
		return nil, err
	}
	// A key does not say which kind it names. A reader that asks for a member
	// most likely follows a bundle, so that is tried first.
	if members[0] == "" {
		values, err := s.readAtomic(ctx, key, members)
		if !errors.Is(err, skylark.ErrWrongKind) && !errors.Is(err, skylark.ErrNotFound) {
			return values, err
		}
	}
	bundle, err := s.state.FetchBundle(ctx, key)
	if errors.Is(err, skylark.ErrWrongKind) {
		return s.readAtomic(ctx, key, members)
	} else if err != nil {
		return nil, err
	}
	inputs := make([]faas.StepInput, len(members))
	for i, name := range members {
		var found bool
		if name == "" {
			if inputs[i].Value, found = bundle[key.Function]; !found {
				return nil, fmt.Errorf("%w: %s is a parent's bundle; choose a member with faas.Reads", skylark.ErrNotFound, key)
			}
		} else if inputs[i].Value, found = bundle[skylark.FunctionID(name)]; !found {
			if _, inputs[i].Skipped = bundle[skipID(name)]; !inputs[i].Skipped {
				return nil, fmt.Errorf("%w: the bundle %s has no output of %s", skylark.ErrNotFound, key, name)
			}
		}
	}
	return inputs, nil
}

// skipID is the empty member that says a function skipped. No function's name has a space.
func skipID(name string) string { return skylark.FunctionID(name + " skipped") }

func (s stepStore) readAtomic(ctx context.Context, key skylark.Key, members []string) ([]faas.StepInput, error) {
	value, err := s.state.Fetch(ctx, key)
	if err != nil {
		return nil, err
	}
	return slices.Repeat([]faas.StepInput{{Value: value}}, len(members)), nil
}

func (s stepStore) Write(ctx context.Context, output faas.StepOutput) (string, error) {
	key := skylark.Key{Chain: skylark.ChainID(output.Origin)}
	var err error
	if output.InputKey != "" {
		if key, err = skylark.ParseKey(output.InputKey); err != nil {
			return "", faas.Permanent(err)
		}
	}
	function := skylark.FunctionID(output.Function)
	if output.Draft {
		function = uuid.NewString()
	}
	if output.Members == nil {
		key, err = s.state.Propagate(ctx, key.Chain, function, output.Value)
	} else {
		bundle := make(skylark.Bundle, len(output.Members))
		for name, value := range output.Members {
			bundle[skylark.FunctionID(name)] = value
		}
		for _, name := range output.Skipped {
			bundle[skipID(name)] = nil
		}
		key, err = s.state.PropagateBundle(ctx, key.Chain, function, bundle)
	}
	if err != nil {
		return "", err
	}
	return key.String(), nil
}

func (s stepStore) Publish(ctx context.Context, function, text string) (string, error) {
	draft, err := skylark.ParseKey(text)
	final := draft
	final.Function = skylark.FunctionID(function)
	if err == nil && draft != final {
		err = s.state.Move(ctx, draft, final.Function)
	}
	if err != nil && !errors.Is(err, skylark.ErrNotFound) {
		return "", err
	}
	return final.String(), nil
}
