package faasenv

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/skylark"
)

// stepStore puts steps' values in Skylark state, translating names to ids.
type stepStore struct{ state *skylark.Client }

func (s stepStore) Read(ctx context.Context, source host.StepSource, members []string) ([]host.StepInput, error) {
	keys, err := skylark.ParseKeys(source.Key)
	if err != nil {
		return nil, faas.Permanent(err)
	}
	if s.state.IsLocal(keys[len(keys)-1]) {
		slices.Reverse(keys)
	}
	var failures []error
	lasting := true
	for _, key := range keys {
		value, bundle, err := s.fetch(ctx, key, source.Run != nil && source.Run.Bundled || members[0] != "", members)
		if err == nil {
			return choose(host.StepInput{Value: value, Storage: key.Storage, Local: s.state.IsLocal(key)}, key, bundle, members)
		}
		// A run's own state is at a real node, which another provider may know, or Elect list again.
		own := source.Run != nil && source.Run.ID == key.Chain
		failures, lasting = append(failures, err), lasting && (!own && errors.Is(err, skylark.ErrBadKey) || errors.Is(err, skylark.ErrNotFound))
	}
	if err = fmt.Errorf("%w: %w", host.ErrUnreadable, errors.Join(failures...)); lasting {
		err = faas.Permanent(err)
	}
	return nil, err
}

// fetch returns atomic state or a bundle. A key does not say which it names, so the likelier is tried first.
func (s stepStore) fetch(ctx context.Context, key skylark.Key, likelyBundled bool, members []string) (value []byte, bundle skylark.Bundle, err error) {
	if !likelyBundled {
		value, err = s.state.Fetch(ctx, key)
		if !errors.Is(err, skylark.ErrWrongKind) && !errors.Is(err, skylark.ErrNotFound) {
			return value, nil, err
		}
	}
	var ids []string
	for _, name := range members {
		if name == "" {
			ids = append(ids, key.Function)
		} else {
			ids = append(ids, skylark.FunctionID(name), skipID(name))
		}
	}
	if bundle, err = s.state.FetchBundle(ctx, key, ids...); errors.Is(err, skylark.ErrWrongKind) {
		value, err = s.state.Fetch(ctx, key)
	}
	return value, bundle, err
}

// choose gives each reader the atomic input or, if there is a bundle, its member of that.
func choose(atomic host.StepInput, key skylark.Key, bundle skylark.Bundle, members []string) ([]host.StepInput, error) {
	inputs := slices.Repeat([]host.StepInput{atomic}, len(members))
	if bundle == nil {
		return inputs, nil
	}
	for i, name := range members {
		var found bool
		if name == "" {
			if inputs[i].Value, found = bundle[key.Function]; !found {
				return nil, faas.Permanent(fmt.Errorf("the input %s is a parent's bundle; choose a member with faas.Reads", key))
			}
		} else if inputs[i].Value, found = bundle[skylark.FunctionID(name)]; !found {
			if _, inputs[i].Skipped = bundle[skipID(name)]; !inputs[i].Skipped {
				return nil, faas.Permanent(fmt.Errorf("the input bundle %s has no output of %s", key, name))
			}
		}
	}
	return inputs, nil
}

// skipID is the empty member that says a function skipped. No function's name has a space.
func skipID(name string) string { return skylark.FunctionID(name + " skipped") }

func (s stepStore) Write(ctx context.Context, output host.StepOutput) (host.StepReceipt, error) {
	chain, placement, err := placeOf(output)
	if err != nil {
		return host.StepReceipt{}, faas.Permanent(err)
	}
	function := skylark.FunctionID(output.Function)
	if output.Draft {
		function = uuid.NewString()
	}
	var receipt skylark.Receipt
	if output.Members == nil {
		receipt, err = s.state.Propagate(ctx, chain, function, output.Value, placement)
	} else {
		bundle := make(skylark.Bundle, len(output.Members))
		for name, value := range output.Members {
			bundle[skylark.FunctionID(name)] = value
		}
		for _, name := range output.Skipped {
			bundle[skipID(name)] = nil
		}
		receipt, err = s.state.PropagateBundle(ctx, chain, function, bundle, placement)
	}
	if errors.Is(err, skylark.ErrTooLarge) || errors.Is(err, skylark.ErrBadKey) {
		err = faas.Permanent(err)
	}
	return host.StepReceipt{Key: receipt.Keys.String(), Host: receipt.Host, Notes: receipt.Notes, Strays: receipt.Strays}, err
}

// placeOf returns the run that an output belongs to, and what its election is told.
func placeOf(output host.StepOutput) (chain string, placement skylark.Placement, err error) {
	switch {
	case output.Run != nil:
		if len(output.Run.Placement) > 0 {
			err = json.Unmarshal(output.Run.Placement, &placement)
		}
		return output.Run.ID, placement, err
	case output.InputKey != "":
		keys, err := skylark.ParseKeys(output.InputKey)
		if err != nil {
			return "", placement, err
		}
		return keys[0].Chain, skylark.Placement{Copy: len(keys) > 1}, nil
	}
	return skylark.ChainID(output.Origin), placement, nil
}

// Publish succeeds if any copy does, and leaves out the keys of the others.
func (s stepStore) Publish(ctx context.Context, function, text string) (string, error) {
	drafts, err := skylark.ParseKeys(text)
	var published skylark.Keys
	for _, draft := range drafts {
		final := skylark.Key{Chain: draft.Chain, Storage: draft.Storage, Function: skylark.FunctionID(function)}
		if draft != final {
			if failure := s.state.Move(ctx, draft, final.Function); failure != nil && !errors.Is(failure, skylark.ErrNotFound) {
				err = errors.Join(err, failure)
				continue
			}
		}
		published = append(published, final)
	}
	if len(published) == 0 {
		return "", err
	}
	return published.String(), nil
}

func (s stepStore) Discard(ctx context.Context, text string) error {
	drafts, err := skylark.ParseKeys(text)
	for _, draft := range drafts {
		err = errors.Join(err, s.state.Delete(ctx, draft))
	}
	return err
}
