package orbit

import "iter"

// The grid is a cube around the Earth. What lies outside it goes into the outermost cells.
const (
	gridSide = 32  // cells
	cellSize = 500 // km
)

// grid finds the satellites near a point without looking at them all.
type grid struct {
	members []member // in order of cell
	starts  []int32  // of each cell's members, and their end
}

// member is a satellite's position and its index.
type member struct {
	position vector
	index    int
}

func newGrid(bodies []body) grid {
	g := grid{members: make([]member, len(bodies)), starts: make([]int32, gridSide*gridSide*gridSide+1)}
	cell := func(p vector) int { return (slab(p.X)*gridSide+slab(p.Y))*gridSide + slab(p.Z) }
	for _, b := range bodies {
		g.starts[cell(b.position)]++
	}
	for i := 1; i < len(g.starts); i++ {
		g.starts[i] += g.starts[i-1]
	}
	for i, b := range bodies { // each cell fills from its end, down to its start
		start := &g.starts[cell(b.position)]
		*start--
		g.members[*start] = member{b.position, i}
	}
	return g
}

// slab returns the cell's number along one axis.
func slab(km float64) int { return int(min(max(km/cellSize+gridSide/2, 0), gridSide-1)) }

// around yields runs of members, among which are all those within the radius of p.
func (g grid) around(p vector, radius float64) iter.Seq[[]member] {
	return func(yield func([]member) bool) {
		west, east := slab(p.Y-radius), slab(p.Y+radius)
		south, north := slab(p.Z-radius), slab(p.Z+radius)
		for x, last := slab(p.X-radius), slab(p.X+radius); x <= last; x++ {
			for y := west; y <= east; y++ {
				column := g.starts[(x*gridSide+y)*gridSide:]
				if run := g.members[column[south]:column[north+1]]; len(run) > 0 && !yield(run) {
					return
				}
			}
		}
	}
}
