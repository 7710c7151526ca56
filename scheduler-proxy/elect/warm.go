package elect

import "slices"

// nodeBits is a set of nodes. Nil is the empty one.
type nodeBits []uint64

func (b nodeBits) has(node int32) bool { return b != nil && b[node>>6]>>(node&63)&1 != 0 }

// indexWarm returns the nodes on which each function is warm, by its folded name.
func indexWarm(nodes []Node) map[string]nodeBits {
	index := map[string]nodeBits{}
	for i, n := range nodes {
		for _, function := range n.Warm {
			bits, ok := lookUp(index, function)
			if !ok {
				bits = make(nodeBits, len(nodes)/64+1)
				index[fold(function)] = bits
			}
			bits[i>>6] |= 1 << (i & 63)
		}
	}
	return index
}

// withWarm returns t with more functions warm, by node name. It shares t's trees.
func (t *Topology) withWarm(warm map[string][]string) *Topology {
	if len(warm) == 0 {
		return t
	}
	marked := *t
	marked.nodes = slices.Clone(t.nodes)
	for name, functions := range warm {
		i, ok := t.find(name)
		if !ok {
			continue
		}
		n := &marked.nodes[i]
		for _, function := range functions {
			if function != "" && !n.isWarm(function) {
				n.Warm = append(slices.Clip(n.Warm), function) // clipped, so t's is not written to
			}
		}
	}
	marked.warm = indexWarm(marked.nodes)
	return &marked
}
