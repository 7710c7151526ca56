package faas

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// OnEntity makes a function that a trigger calls with an NGSI-LD entity. In and
// Out are structs with the tags of [ngsild.Mapping], or [ngsild.Entity].
//
// The output becomes a companion entity that this function alone writes, so it
// neither races the gateway nor triggers itself. Its id is the input's followed by
// ":" and the function's name; its type is set by [ResultType]; it is related to
// the input by [ngsild.ResultOf]; and its attributes are observed when the input was.
// Each output replaces the last whole, unless that one's input was a later
// window. The response's body is that entity.
func OnEntity[In, Out any](name string, handler func(context.Context, In) (Out, error), options ...Option) *Function {
	f := (&Function{name: name, kind: host.KindEntity, contentType: contentJSON, resultType: defaultResultType(name)}).with(options)
	input, inErr := ngsild.NewMapping[In]()
	output, outErr := ngsild.NewMapping[Out]()
	if err := errors.Join(inErr, outErr); err != nil {
		f.misuse("%v", err)
	}
	run := func(ctx context.Context, source ngsild.Entity) (ngsild.Entity, error) {
		in, err := input.Decode(source)
		if err != nil {
			return ngsild.Entity{}, badInput(err)
		}
		out, err := handler(ctx, in)
		if err != nil {
			return ngsild.Entity{}, err
		}
		result, err := output.Encode(out)
		if err != nil {
			return result, unencodable(err)
		}
		return result, nil
	}
	f.serve = func(ctx context.Context, c *call) ([]byte, error) { return f.serveEntity(ctx, c, run) }
	return f
}

// ResultType sets the entity type of an [OnEntity] function's results, for the
// next trigger to name. The default for "pump-health" is PumpHealthResult.
func ResultType(entityType string) Option {
	return func(f *Function) {
		if f.resultType == "" || entityType == "" {
			f.misuse("ResultType needs a type, and applies only to OnEntity")
		} else if _, err := (ngsild.Entity{ID: "urn:result", Type: entityType}).MarshalJSON(); err != nil {
			f.misuse("%v", err)
		}
		f.resultType = entityType
	}
}

func defaultResultType(name string) string {
	var words strings.Builder
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return r == '-' }) {
		words.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return words.String() + "Result"
}

func (f *Function) serveEntity(ctx context.Context, c *call, run func(context.Context, ngsild.Entity) (ngsild.Entity, error)) ([]byte, error) {
	source, err := decodeJSON[ngsild.Entity](c.body)
	if err == nil {
		err = ngsild.CheckID(source.ID)
	}
	if err != nil {
		return nil, badInput(err)
	}
	if source.Type == f.resultType {
		return nil, Permanent(fmt.Errorf("%s is of this function's own result type, %s; a trigger on it would loop", source.ID, source.Type))
	}
	c.scope.Entity = source.ID

	var result ngsild.Entity
	body, err := c.once(ctx, func() ([]byte, error) {
		if result, err = run(ctx, source); err != nil {
			return nil, err
		}
		f.relate(&result, source)
		input, _ := source.Stamp()
		if stamp, ok := c.nextStamp(input); ok {
			result.Attributes[ngsild.ResultStamp] = stamp.Property(c.span.String())
		} else {
			Logger(ctx).Warn("the input came after a later one, so its result is not written", "seq", input.Seq)
		}
		body, err := result.MarshalJSON()
		if err != nil {
			return nil, unencodable(err)
		}
		return body, nil
	})
	if err != nil {
		return nil, err
	}

	// The write follows the commit, so a call that fails here is repeated as a
	// duplicate. That one writes again, unless a later result has taken its place.
	if c.replayed {
		if err := result.UnmarshalJSON(body); err != nil {
			return nil, fmt.Errorf("reading the stored result: %w", err)
		}
	}
	if stamp, _ := result.Stamp(); stamp != c.record.LastResult {
		return body, nil
	}
	err = c.writeResult(ctx, result, len(body))
	if errors.Is(err, ngsild.ErrInvalid) {
		err = Permanent(err)
	}
	if err != nil {
		return nil, fmt.Errorf("writing the result: %w", err)
	}
	return body, nil
}

// relate makes result the companion of source.
func (f *Function) relate(result *ngsild.Entity, source ngsild.Entity) {
	result.ID, result.Type = source.ID+":"+f.name, f.resultType
	if result.Attributes == nil {
		result.Attributes = map[string]ngsild.Attribute{}
	}
	observedAt := source.ObservedAt()
	for name, a := range result.Attributes {
		if a.ObservedAt.IsZero() {
			a.ObservedAt = observedAt
			result.Attributes[name] = a
		}
	}
	result.Attributes[ngsild.ResultOf] = ngsild.NewRelationship(source.ID)
	delete(result.Attributes, ngsild.ResultStamp) // the input's, if the handler passed that on
}
