package uaclient

import (
	"cmp"
	"context"
	"slices"

	"github.com/gopcua/opcua/ua"
)

// reference leads to a node of this server.
type reference struct {
	*ua.ReferenceDescription
	id *ua.NodeID
}

// maxReferences bounds those of one node, and so ends a server that always has more.
const maxReferences = 1_000_000

type references struct {
	status ua.StatusCode
	found  []reference
}

func (s *Session) related(ctx context.Context, node *ua.NodeID, kind uint32, direction ua.BrowseDirection) ([]reference, error) {
	all, err := s.references(ctx, []*ua.NodeID{node}, kind, direction, maxReferences)
	if err != nil {
		return nil, err
	} else if isBad(all[0].status) {
		return nil, all[0].status
	}
	return all[0].found, nil
}

// references returns those of each node, but stops asking for one's once it has enough.
func (s *Session) references(ctx context.Context, nodes []*ua.NodeID, kind uint32, direction ua.BrowseDirection, enough int) ([]references, error) {
	perResponse := cmp.Or(s.server.browsePage, 1000)
	wanted := each(nodes, func(node *ua.NodeID) *ua.BrowseDescription {
		return &ua.BrowseDescription{
			NodeID: node, BrowseDirection: direction, ReferenceTypeID: standard(kind), IncludeSubtypes: true, ResultMask: uint32(ua.BrowseResultMaskAll),
		}
	})
	results, err := inBatches[*ua.BrowseResult](ctx, s, wanted, func(batch []*ua.BrowseDescription) ua.Request {
		return &ua.BrowseRequest{View: &ua.ViewDescription{ViewID: standard(0)}, RequestedMaxReferencesPerNode: perResponse, NodesToBrowse: batch}
	})
	all := make([]references, len(results))
	for i := 0; i < len(results) && err == nil; i++ {
		all[i], err = s.follow(ctx, results[i], enough)
	}
	// A PLC has few continuation points. They are all free by now.
	for i := 0; i < len(all) && err == nil && len(nodes) > 1; i++ {
		if all[i].status == ua.StatusBadNoContinuationPoints || all[i].status == ua.StatusBadContinuationPointInvalid {
			var alone []references
			alone, err = s.references(ctx, nodes[i:i+1], kind, direction, enough)
			copy(all[i:], alone)
		}
	}
	return all, err
}

// follow takes a result and its continuations.
func (s *Session) follow(ctx context.Context, result *ua.BrowseResult, enough int) (all references, err error) {
	for seen := 0; ; {
		all.status = result.StatusCode
		for _, r := range result.References {
			if id := s.local(r.NodeID); id != nil {
				all.found = append(all.found, reference{r, id})
			}
		}
		if len(result.ContinuationPoint) == 0 {
			return all, nil
		}
		seen += max(len(result.References), 100) // empty pages count too
		release := len(all.found) >= enough || seen >= 100*enough
		next, err := ask[ua.BrowseNextResponse](ctx, s, &ua.BrowseNextRequest{ReleaseContinuationPoints: release, ContinuationPoints: [][]byte{result.ContinuationPoint}})
		if err != nil || release || len(next.Results) == 0 {
			return all, err
		}
		result = next.Results[0]
	}
}

// local returns the id of a node, or nil if it is another server's.
func (s *Session) local(node *ua.ExpandedNodeID) *ua.NodeID {
	s.mu.Lock()
	defer s.mu.Unlock()
	id, namespace := ua.NewNodeIDFromExpandedNodeID(node), int(node.NodeID.Namespace())
	if node.NamespaceURI != "" {
		namespace = slices.Index(s.namespaces, node.NamespaceURI)
	}
	if id.Type() < ua.NodeIDTypeNumeric { // the short forms have no room for a namespace
		id = standard(id.IntID())
	}
	if node.ServerIndex != 0 || namespace < 0 || id.SetNamespace(uint16(namespace)) != nil {
		return nil
	}
	return id
}
