package uaclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

type variable struct {
	id *ua.NodeID
	shape
}

type method struct {
	object, id *ua.NodeID
	inputs     []shape
}

// cached looks something up once for a session. A failure is a refusal, since nothing has been sent.
func cached[Key comparable, Found any](s *Session, cache map[Key]Found, key Key, name string, lookUp func() (Found, error)) (Found, error) {
	s.mu.Lock()
	found, known := cache[key]
	s.mu.Unlock()
	if known {
		return found, nil
	}
	found, err := lookUp()
	if err != nil {
		return found, refused(fmt.Errorf("node %s: %w", name, err))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	cache[key] = found
	return found, nil
}

// forget follows a failure, whose cause may be a new program in the PLC, with other types.
func (s *Session) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.variables)
	clear(s.methods)
}

// find resolves a node id by the namespaces that the server has now.
func (s *Session) find(ctx context.Context, text string) (*ua.NodeID, error) {
	node, err := wire.ParseNode(text)
	if err == nil && node.ByURI() {
		err = s.survey(ctx)
	}
	if err != nil {
		return nil, err
	}
	return s.resolve(node)
}

func (s *Session) variable(ctx context.Context, text string) (variable, error) {
	return cached(s, s.variables, text, text, func() (v variable, err error) {
		if v.id, err = s.find(ctx, text); err != nil {
			return v, err
		}
		values, err := s.read(ctx, []*ua.NodeID{v.id}, ua.AttributeIDDataType, ua.AttributeIDValueRank, ua.AttributeIDValue)
		if err != nil {
			return v, err
		}
		dataType, ok := wire.As[*ua.NodeID](values[0].Variant, ua.TypeIDNodeID, false)
		if !ok {
			return v, fmt.Errorf("it is not a variable of the server: %w", values[0].Status)
		}
		if v.rank, ok = wire.As[int32](values[1].Variant, ua.TypeIDInt32, false); !ok {
			v.rank = rankAny
		}
		if v.builtIn, err = s.builtIn(ctx, dataType); v.builtIn == ua.TypeIDVariant { // it keeps the type that it has
			v.builtIn = cmp.Or(values[2].Type, ua.TypeIDVariant)
		}
		return v, err
	})
}

func (s *Session) method(ctx context.Context, object, text string) (method, error) {
	return cached(s, s.methods, [2]string{object, text}, text, func() (m method, err error) {
		if m.object, err = s.find(ctx, object); err != nil {
			return m, err
		}
		if m.id, err = s.find(ctx, text); err != nil {
			return m, err
		}
		classes, err := s.read(ctx, []*ua.NodeID{m.object, m.id}, ua.AttributeIDNodeClass)
		switch {
		case err != nil:
			return m, err
		case isBad(classes[0].Status):
			return m, fmt.Errorf("its object %s: %w", object, classes[0].Status)
		case isBad(classes[1].Status):
			return m, classes[1].Status
		case classes[1].Number != float64(ua.NodeClassMethod):
			return m, errors.New("it is not a method")
		}
		properties, err := s.related(ctx, m.id, id.HasProperty, ua.BrowseDirectionForward)
		for _, property := range properties {
			if property.BrowseName.Name == "InputArguments" {
				m.inputs, err = s.arguments(ctx, property.id)
			}
		}
		return m, err
	})
}

func (s *Session) arguments(ctx context.Context, list *ua.NodeID) ([]shape, error) {
	values, err := s.read(ctx, []*ua.NodeID{list}, ua.AttributeIDValue)
	if err != nil {
		return nil, err
	} else if isBad(values[0].Status) {
		return nil, fmt.Errorf("reading its arguments: %w", values[0].Status)
	}
	structures, _ := wire.As[[]wire.Structure](values[0].Variant, ua.TypeIDExtensionObject, true) // null is none
	shapes := make([]shape, len(structures))
	for i, structure := range structures {
		argument, err := wire.Decode[ua.Argument](structure.Body)
		if err == nil {
			shapes[i].rank = argument.ValueRank
			shapes[i].builtIn, err = s.builtIn(ctx, argument.DataType)
		}
		if err != nil {
			return nil, fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	return shapes, nil
}
