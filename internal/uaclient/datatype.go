package uaclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

// shape is what a variable or an argument takes.
type shape struct {
	// builtIn is TypeIDVariant where the server takes several.
	builtIn ua.TypeID
	// rank is the number of dimensions, or one of the standard's four other ranks.
	rank int32
}

const rankScalarOrArray, rankAny, rankScalar, rankArrayOrMatrix = -3, -2, -1, 0

func (s shape) encode(value json.RawMessage) (wire.Encoded, error) {
	builtIn := s.builtIn
	if builtIn == ua.TypeIDVariant {
		builtIn = naturalType(value)
	}
	encoded, dimensions, err := wire.FromJSON(value, builtIn)
	switch {
	case err != nil:
		return nil, err
	case s.rank == rankScalar && dimensions > 0:
		return nil, errors.New("it takes a single value, not an array")
	case s.rank == rankScalarOrArray && dimensions > 1, s.rank == rankArrayOrMatrix && dimensions == 0, s.rank > 0 && dimensions != int(s.rank):
		return nil, fmt.Errorf("it takes an array with %d levels of brackets, not %d", max(s.rank, 1), dimensions)
	}
	return encoded, nil
}

// naturalType is that of the first scalar in some JSON.
func naturalType(value json.RawMessage) ua.TypeID {
	for _, c := range value {
		switch c {
		case '[', ' ', '\t', '\r', '\n':
			continue
		case '"':
			return ua.TypeIDString
		case 't', 'f':
			return ua.TypeIDBoolean
		}
		break
	}
	return ua.TypeIDDouble
}

// builtIn follows a data type up to the one that says how it is sent.
func (s *Session) builtIn(ctx context.Context, dataType *ua.NodeID) (ua.TypeID, error) {
	const maxAncestors = 16
	for range maxAncestors {
		switch number := dataType.IntID(); {
		case dataType.Namespace() != 0 || number == 0 || number > id.Enumeration:
		case number == id.Structure:
			return 0, errors.New("it is a structure, which cannot be sent; use its members")
		case number == id.Enumeration:
			return ua.TypeIDInt32, nil
		case number >= id.Number:
			return ua.TypeIDVariant, nil
		default:
			return ua.TypeID(number), nil
		}
		parents, err := s.related(ctx, dataType, id.HasSubtype, ua.BrowseDirectionInverse)
		if err != nil {
			return 0, fmt.Errorf("looking up the data type %s: %w", dataType, err)
		} else if len(parents) == 0 {
			break
		}
		dataType = parents[0].id
	}
	return 0, fmt.Errorf("the server does not say what its data type %s is", dataType)
}
