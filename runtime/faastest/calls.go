package faastest

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/internal/stateform"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// JSON calls a function made by faas.JSON. Its errors are those of [Harness.Invoke].
func JSON[Out, In any](h *Harness, in In) (out Out, err error) {
	h.t.Helper()
	body, err := json.Marshal(in)
	h.check(err)
	if body, err = h.Invoke(body); err == nil {
		h.check(json.Unmarshal(body, &out))
	}
	return out, err
}

// Entity calls a function made by faas.OnEntity, and returns its result as the
// broker then holds it. In and Out are tagged structs, or ngsild.Entity.
func Entity[Out, In any](h *Harness, in In) (out Out, err error) {
	h.t.Helper()
	input, err := ngsild.NewMapping[In]()
	h.check(err)
	output, err := ngsild.NewMapping[Out]()
	h.check(err)
	source, err := input.Encode(in)
	h.check(err)
	source.ID, source.Type = cmp.Or(source.ID, h.EntityID), cmp.Or(source.Type, "Thing")

	result, err := JSON[ngsild.Entity](h, source)
	if err != nil {
		return out, err
	}
	result, err = h.Broker().Entity(h.t.Context(), result.ID)
	h.check(err)
	out, err = output.Decode(result)
	h.check(err)
	return out, nil
}

// Step calls a function made by faas.Step or faas.Bundle, and returns the state that it stored.
func Step[Out, In any](h *Harness, in In) (Out, error) {
	h.t.Helper()
	return Member[Out](h, "", in)
}

// Member calls a function made by faas.Parent or faas.Bundle, and returns the
// state that the step with the given name stored, or [faas.ErrSkip].
func Member[Out, In any](h *Harness, name string, in In) (out Out, err error) {
	h.t.Helper()
	body, err := stateform.Encode(in)
	h.check(err)
	header := http.Header{}
	if h.kind != host.KindStep { // faas.Either takes a call for its step only by the state's key
		stored, err := h.env.Steps.Write(h.t.Context(), host.StepOutput{Function: "faastest", Value: body})
		h.check(err)
		header.Set(host.HeaderStateKey, stored.Key)
		body = nil
	}
	key, err := h.invoke(header, body)
	if err != nil {
		return out, err
	}
	values, err := h.env.Steps.Read(h.t.Context(), host.StepSource{Key: string(key)}, []string{name})
	h.check(err)
	if values[0].Skipped {
		return out, faas.ErrSkip
	}
	out, err = stateform.Decode(values[0].Value, func(data []byte) (value Out, err error) {
		err = json.Unmarshal(data, &value)
		return value, err
	})
	h.check(err)
	return out, nil
}
