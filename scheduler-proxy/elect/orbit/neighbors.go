package orbit

import (
	"math"
	"slices"
)

// body is a satellite at one moment.
type body struct{ position, velocity vector }

// neighbors are the nearest satellites in sight behind, ahead, to the right and to
// the left of one, or -1 where there is none. The four nearest of all would not do:
// satellites that were launched together would link only to each other.
type neighbors [4]int

// search gathers one satellite's neighbors.
type search struct {
	self            int
	at, ahead, left vector
	found           neighbors
	within          [4]float64 // the square of the distance to beat
}

func newSearch(self int, b body, reach float64) search {
	left := b.position.cross(b.velocity).unit()
	limit := reach * reach
	return search{
		self: self, at: b.position, ahead: left.cross(b.position).unit(), left: left,
		found: neighbors{-1, -1, -1, -1}, within: [4]float64{limit, limit, limit, limit},
	}
}

func (s *search) consider(others []member) {
	farthest := s.farthest()
	for _, other := range others {
		line := other.position.minus(s.at)
		distance := line.dot(line)
		if distance >= farthest || other.index == s.self {
			continue
		}
		side, offset := 0, line.dot(s.ahead)
		if across := line.dot(s.left); math.Abs(across) > math.Abs(offset) {
			side, offset = 2, across
		}
		if offset > 0 {
			side++
		}
		if distance < s.within[side] && math.Sqrt(distance) < sightRange(s.at, other.position) {
			s.found[side], s.within[side] = other.index, distance
			farthest = s.farthest()
		}
	}
}

// farthest is the square of the distance beyond which nothing can be a neighbor.
func (s *search) farthest() float64 { return slices.Max(s.within[:]) }

// findNeighbors widens each satellite's search until it has all four, or has covered the reach.
func findNeighbors(bodies []body, reach float64) []neighbors {
	g := newGrid(bodies)
	all := make([]neighbors, len(bodies))
	for _, m := range g.members { // in this order, one search warms the cache for the next
		s := newSearch(m.index, bodies[m.index], reach)
		for radius := float64(cellSize); ; radius *= 2 {
			for run := range g.around(s.at, min(radius, math.Sqrt(s.farthest()))) {
				s.consider(run)
			}
			if s.farthest() <= radius*radius {
				break
			}
		}
		all[m.index] = s.found
	}
	return all
}
