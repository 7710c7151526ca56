package uaclient

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/gopcua/opcua/id"
	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/internal/uaclient/wire"
)

// Scope says which part of a server to browse.
type Scope struct {
	// Start is a node id. The default is the folder Objects, without what the standard itself puts there.
	Start string
	// Depth bounds the levels below it, and Limit the variables.
	Depth, Limit int
}

// Variable is one that browsing has found.
type Variable struct {
	Node string `json:"node"`
	// Path has the names from below the start down to its own.
	Path  []string        `json:"path"`
	Type  string          `json:"type"`
	Value json.RawMessage `json:"value"`
	// Status is the value's, unless that is good.
	Status string `json:"status,omitempty"`
	// Unit is a UN/CEFACT code.
	Unit string `json:"unit,omitempty"`
	// Structure is set for one that cannot be subscribed to, though its members may.
	Structure bool `json:"structure,omitempty"`
}

// branch is a node, at the first place where it was found.
type branch struct {
	id, units *ua.NodeID
	path      []string
	variable  bool
	children  []*branch
}

// walk visits each node once, level by level, so that it needs no queue between goroutines and no cycle traps it.
type walk struct {
	Scope
	session   *Session
	seen      map[string]bool
	variables int
	full      bool
	closed    []string // the nodes that could not be browsed
}

// Browse lists variables in the server's order. The notes say what is left out.
func (s *Session) Browse(ctx context.Context, scope Scope) (variables []Variable, notes []string, err error) {
	root, err := s.root(ctx, cmp.Or(scope.Start, standard(id.ObjectsFolder).String()))
	if err != nil {
		return nil, nil, err
	}
	w := walk{Scope: scope, session: s, seen: map[string]bool{root.id.String(): true}}
	level := []*branch{root}
	// The last round only finds the units of the deepest variables, and whether there is more.
	for depth := 0; depth <= scope.Depth && len(level) > 0; depth++ {
		var deeper bool
		if level, deeper, err = w.descend(ctx, level, depth == scope.Depth); err != nil {
			return nil, nil, fmt.Errorf("browsing: %w", err)
		} else if deeper {
			notes = append(notes, fmt.Sprintf("there are nodes deeper than %d levels", scope.Depth))
		}
	}
	if w.full {
		notes = append(notes, fmt.Sprintf("there are more nodes than the limit of %d variables allows", scope.Limit))
	}
	if len(w.closed) > 0 {
		notes = append(notes, fmt.Sprintf("%d nodes could not be browsed, the first being %s", len(w.closed), w.closed[0]))
	}
	for batch := range slices.Chunk(root.appendVariables(nil), batchSize/2) {
		described, err := s.describe(ctx, batch)
		if err != nil {
			return nil, nil, fmt.Errorf("reading the variables: %w", err)
		}
		variables = append(variables, described...)
	}
	return variables, notes, nil
}

func (s *Session) root(ctx context.Context, text string) (*branch, error) {
	node, err := s.find(ctx, text)
	if err != nil {
		return nil, err
	}
	values, err := s.read(ctx, []*ua.NodeID{node}, ua.AttributeIDNodeClass, ua.AttributeIDBrowseName)
	if err != nil {
		return nil, err
	} else if isBad(values[0].Status) {
		return nil, fmt.Errorf("node %s: %w", text, values[0].Status)
	}
	root := &branch{id: node, variable: values[0].Number == float64(ua.NodeClassVariable)}
	if name, _ := wire.As[ua.QualifiedName](values[1].Variant, ua.TypeIDQualifiedName, false); root.variable {
		root.path = []string{name.Name}
	}
	return root, nil
}

// descend returns the next level or, if there is to be none, whether there would be.
func (w *walk) descend(ctx context.Context, level []*branch, last bool) (next []*branch, deeper bool, err error) {
	const nodesAtOnce = 50
	maxNodes := 100_000 + 4*w.Limit
	for batch := range slices.Chunk(level, nodesAtOnce) {
		if w.full { // only units are still wanted
			batch = slices.DeleteFunc(slices.Clone(batch), func(b *branch) bool { return !b.variable })
		}
		all, err := w.session.references(ctx, each(batch, func(b *branch) *ua.NodeID { return b.id }), id.HierarchicalReferences, ua.BrowseDirectionForward, maxNodes)
		if err != nil {
			return nil, false, err
		}
		for i, parent := range batch {
			if isBad(all[i].status) {
				w.closed = append(w.closed, fmt.Sprintf("%q: %s", parent.id, statusName(all[i].status)))
			}
			for _, r := range all[i].found {
				isVariable := r.NodeClass == ua.NodeClassVariable
				switch {
				case parent.variable && r.BrowseName.Name == "EngineeringUnits":
					parent.units = r.id
				case !w.wants(parent, r):
				case last:
					deeper = true
				case isVariable && w.variables >= w.Limit || len(w.seen) >= maxNodes:
					w.full = true
				default:
					child := &branch{id: r.id, path: append(slices.Clip(parent.path), r.BrowseName.Name), variable: isVariable}
					w.seen[r.id.String()], parent.children, next = true, append(parent.children, child), append(next, child)
					if isVariable {
						w.variables++
					}
				}
			}
		}
	}
	return next, deeper, nil
}

// wants leaves out methods and types, and the properties that only describe a variable.
func (w *walk) wants(parent *branch, r reference) bool {
	describes := parent.variable && r.ReferenceTypeID.Namespace() == 0 && r.ReferenceTypeID.IntID() == id.HasProperty
	return (r.NodeClass == ua.NodeClassVariable || r.NodeClass == ua.NodeClassObject) &&
		!describes && (w.Start != "" || r.id.Namespace() != 0) && !w.seen[r.id.String()]
}

func (b *branch) appendVariables(to []*branch) []*branch {
	if b.variable {
		to = append(to, b)
	}
	for _, child := range b.children {
		to = child.appendVariables(to)
	}
	return to
}
