package mask

import (
	"image"
)

// Groups numbers the marked pixels from 0, so that near ones share a number.
type Groups struct {
	Count       int
	cell, width int
	labels      []uint8 // a group's number and one, for each cell
}

// Groups lays a grid over the mask, and joins marked cells that touch. The cells
// have the given side, doubled until there are no more groups than most, which is at most 255.
func (m Mask) Groups(cell, most int) Groups {
	for cells := m.coarse(cell); ; cells, cell = cells.coarse(2), 2*cell {
		g := Groups{cell: cell, width: cells.Size.X, labels: make([]uint8, cells.Size.X*cells.Size.Y)}
		if g.label(cells, most) {
			return g
		}
	}
}

func (g *Groups) label(cells Mask, most int) bool {
	var front, next []image.Point
	reach := func(x, y int) {
		if cells.At(x, y) && g.labels[y*g.width+x] == 0 {
			g.labels[y*g.width+x], next = uint8(g.Count), append(next, image.Pt(x, y))
		}
	}
	for x, y := range cells.All() {
		if g.labels[y*g.width+x] != 0 {
			continue
		} else if g.Count++; g.Count > most {
			return false
		}
		for reach(x, y); len(next) > 0; {
			front, next = next, front[:0]
			for _, p := range front {
				for i := range 9 {
					reach(p.X+i%3-1, p.Y+i/3-1)
				}
			}
		}
	}
	return true
}

// Of returns the group of a marked pixel.
func (g Groups) Of(x, y int) int { return int(g.labels[y/g.cell*g.width+x/g.cell]) - 1 }
