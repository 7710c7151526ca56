package uaserver

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"
)

// maxPage bounds one node's references in a response.
const maxPage = 1000

// page is a part of a node's children. Encoded, it is a continuation point, for which the server so keeps nothing.
type page struct {
	Of          *ua.BrowseDescription
	First, Size uint32
}

func (s *Server) browse(req *ua.BrowseRequest) []*ua.BrowseResult {
	return each(req.NodesToBrowse, func(b *ua.BrowseDescription) *ua.BrowseResult {
		return s.list(page{Of: b, Size: req.RequestedMaxReferencesPerNode})
	})
}

func (s *Server) browseNext(req *ua.BrowseNextRequest) []*ua.BrowseResult {
	return each(req.ContinuationPoints, func(point []byte) *ua.BrowseResult {
		var p page
		if _, err := ua.Decode(point, &p); err != nil {
			return &ua.BrowseResult{StatusCode: ua.StatusBadContinuationPointInvalid}
		} else if req.ReleaseContinuationPoints {
			return &ua.BrowseResult{}
		}
		return s.list(p)
	})
}

func (s *Server) list(p page) *ua.BrowseResult {
	b, size := p.Of, min(cmp.Or(p.Size, maxPage), maxPage)
	if _, known := s.node(b.NodeID); !known {
		return &ua.BrowseResult{StatusCode: ua.StatusBadNodeIDUnknown}
	}
	result, children := &ua.BrowseResult{}, s.children(b.NodeID)
	if children = children[min(p.First, uint32(len(children))):]; len(children) > int(size) {
		children = children[:size]
		result.ContinuationPoint, _ = ua.Encode(&page{b, p.First + size, size}) // what was decoded encodes
	}
	for _, child := range children {
		n, _ := s.node(ua.NewStringNodeID(namespace, child))
		wanted := slices.Contains([]uint32{0, id.References, id.HierarchicalReferences, n.reference}, b.ReferenceTypeID.IntID())
		if wanted && b.BrowseDirection != ua.BrowseDirectionInverse && (b.NodeClassMask == 0 || b.NodeClassMask&uint32(n.class) != 0) {
			result.References = append(result.References, &ua.ReferenceDescription{
				ReferenceTypeID: ua.NewNumericNodeID(0, n.reference), IsForward: true, NodeID: ua.NewStringExpandedNodeID(namespace, child),
				BrowseName: n.browseName, DisplayName: ua.NewLocalizedText(n.browseName.Name), NodeClass: n.class,
				TypeDefinition: ua.NewNumericExpandedNodeID(0, n.definition),
			})
		}
	}
	return result
}

func (s *Server) children(parent *ua.NodeID) []string {
	switch own := name(parent); {
	case isStandard(parent, id.ObjectsFolder):
		return []string{machine}
	case own == machine:
		return slices.Concat(s.variables, s.setpoints, slices.Sorted(maps.Keys(s.methods)))
	case s.methods[own].inputs > 0:
		return []string{own + inputsOf}
	}
	return nil
}
