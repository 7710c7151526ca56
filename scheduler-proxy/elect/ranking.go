package elect

import "time"

// rank is a node's place in an election. The lower comes first, field by field.
type rank struct {
	class int32
	cost  time.Duration
	tie   time.Duration
	node  int32
}

func (r rank) before(other rank) bool {
	switch {
	case r.class != other.class:
		return r.class < other.class
	case r.cost != other.cost:
		return r.cost < other.cost
	case r.tie != other.tie:
		return r.tie < other.tie
	}
	return r.node < other.node
}

// ranking keeps the best of the nodes that it is offered.
type ranking struct {
	best [maxCandidates]rank
	len  int
}

// admits reports whether a rank of that class and cost might be kept.
func (r *ranking) admits(class int32, cost time.Duration) bool {
	worst := &r.best[maxCandidates-1]
	return r.len < maxCandidates || class < worst.class || class == worst.class && cost <= worst.cost
}

// offer ignores a node that is ranked already, so offer a node's best rank first.
func (r *ranking) offer(offered rank) {
	if r.len == maxCandidates && !offered.before(r.best[r.len-1]) {
		return
	}
	for i := range r.len {
		if r.best[i].node == offered.node {
			return
		}
	}
	r.len = min(r.len+1, maxCandidates)
	i := r.len - 1
	for ; i > 0 && offered.before(r.best[i-1]); i-- {
		r.best[i] = r.best[i-1]
	}
	r.best[i] = offered
}
